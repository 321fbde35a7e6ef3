/* SPDX-License-Identifier: GPL-2.0 */
/* Carries a recording's own records over to the injected file. All return as cs_etm_session__write(). */
#ifndef CS_ETM_TOOL_INJECT_SIDEBAND_H
#define CS_ETM_TOOL_INJECT_SIDEBAND_H

#include "cs-etm-tool/inject/header.h"

/* Writes @record, unless it only serves the trace, or @strip is set and no sample needs it. Samples stay. */
int sideband__copy(const struct cs_etm_record *record, bool strip, const struct header *header,
		   struct cs_etm_session *session);

/* See cs_etm_events__separate(). Both come before their record or sample. */
int sideband__note(const struct cs_etm_record *record, const struct header *header);
int sideband__separate(const struct cs_etm_sample *sample, const struct header *header,
		       struct cs_etm_session *session);

#endif

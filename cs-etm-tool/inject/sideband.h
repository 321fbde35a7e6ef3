/* SPDX-License-Identifier: GPL-2.0 */
/* Carries a recording's own records over to the injected file. Errors are cs_etm_session__write()'s. */
#ifndef CS_ETM_TOOL_INJECT_SIDEBAND_H
#define CS_ETM_TOOL_INJECT_SIDEBAND_H

#include "cs-etm-tool/inject/header.h"

/* Not those that only serve the trace; nor, with @strip, those that no new sample needs. */
bool sideband__keeps(uint32_t type, bool strip);

/* Writes @record, of a type that is kept, unless it would only mislead. */
int sideband__copy(const struct cs_etm_record *record, bool strip, const struct header *header,
		   struct cs_etm_session *session);

/* See cs_etm_events__separate(). Both come before their record or sample. */
int sideband__note(const struct cs_etm_record *record, const struct header *header);
int sideband__separate(const struct cs_etm_sample *sample, const struct header *header,
		       struct cs_etm_session *session);

#endif

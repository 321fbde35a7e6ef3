/* SPDX-License-Identifier: GPL-2.0 */
/* Carries a recording's own records over to the injected file. */
#ifndef CS_ETM_TOOL_INJECT_SIDEBAND_H
#define CS_ETM_TOOL_INJECT_SIDEBAND_H

#include "cs-etm-tool/inject/header.h"

/* Writes @record, unless it only serves the trace, or @strip is set and no sample needs it. */
void sideband__copy(const struct cs_etm_record *record, bool strip, const struct header *header,
		    struct writer *writer);

#endif

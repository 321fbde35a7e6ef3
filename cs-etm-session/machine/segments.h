/* SPDX-License-Identifier: GPL-2.0 */
/* Which code a view has in common with others, so that it need be learned only once. */
#ifndef CS_ETM_SESSION_MACHINE_SEGMENTS_H
#define CS_ETM_SESSION_MACHINE_SEGMENTS_H

#include "cs-etm-session/machine/spaces.h"

/* As code_source.segment. */
void spaces__segment(const struct spaces *spaces, uint32_t view, uint64_t address,
		     struct code_segment *segment);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds where each unit's trace starts afresh in a fragment. A unit that is enabled gives a sync
 * point, and then Trace On. So does one whose periodic sync falls between two stretches.
 */
#ifndef CS_ETM_SESSION_MACHINE_RESTARTS_H
#define CS_ETM_SESSION_MACHINE_RESTARTS_H

#include "cs-etm-session/machine/fragment.h"
#include "cs-etm-session/machine/units.h"

struct restart {
	uint64_t position; /* among the unit's bytes in the fragment */
	uint64_t distance; /* from the sync point before; 0 if that is not known */
	bool sure;	   /* it is not where a periodic sync was due */
};

struct restarts {
	const struct unit *unit;   /* NULL if the trace ID has no trace that could be listed */
	ARRAY(struct restart) all; /* without the one that the bytes begin with */
	ARRAY(uint64_t) stretches; /* the position of each Trace On */
	bool lost_start;
};

/*
 * Fills a zeroed @by_id; unframed trace, of @only_unit, has the null ID. Returns 0 or a negative
 * errno. Free @by_id either way.
 */
int restarts__find(struct restarts by_id[NR_TRACE_IDS], const struct units *units,
		   const struct fragment *fragment, const struct unit *only_unit);
void restarts__free(struct restarts by_id[NR_TRACE_IDS]);

#endif

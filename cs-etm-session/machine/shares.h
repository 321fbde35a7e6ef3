/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whose a unit's bytes are, where neither an ID nor a clock says. The Nth restart in the bytes is the
 * Nth ITRACE_START of the CPU. Where the two counts differ, a share has all the turns that could fit.
 */
#ifndef CS_ETM_SESSION_MACHINE_SHARES_H
#define CS_ETM_SESSION_MACHINE_SHARES_H

#include "cs-etm-session/machine/fragment.h"
#include "cs-etm-session/machine/units.h"

/* The bytes from @position up to the next share's. */
struct share {
	uint64_t position;
	struct turn_span turns;
	bool guessed;		    /* that these turns are the right ones */
	ARRAY(uint32_t) last_turns; /* of each of its threads, the latest first */
};

/* Those of the fragments that have needed any. A zeroed one is empty. */
struct shares {
	struct map by_source; /* to a share_array */
};

/*
 * The share that has @position among @unit's bytes in @fragment. NULL if memory ran out.
 * Only for the session's own thread.
 */
const struct share *shares__find(struct shares *shares, const struct units *units,
				 const struct fragment *fragment, const struct unit *unit,
				 uint64_t position);

void shares__free(struct shares *shares);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* All that the records say of the traced machine. It stands still while trace is being decoded. */
#ifndef CS_ETM_SESSION_MACHINE_MACHINE_H
#define CS_ETM_SESSION_MACHINE_MACHINE_H

#include "cs-etm-session/machine/clock.h"
#include "cs-etm-session/machine/fragment.h"
#include "cs-etm-session/machine/gap-sites.h"
#include "cs-etm-session/machine/jit.h"
#include "cs-etm-session/machine/shares.h"
#include "cs-etm-session/machine/tasks.h"
#include "cs-etm-session/machine/units.h"

struct machine {
	struct units units;
	struct binaries binaries;
	struct spaces spaces;
	struct tasks tasks;
	struct rings rings;
	struct jits jits;
	struct clock clock;
	struct patches *patches; /* NULL until kernel trace is surveyed */
	bool timed;		 /* times are perf's; otherwise they only count records */
	bool no_guests;
	bool kernel_excluded; /* every trace event leaves the kernel out */

	/* What the session's own thread finds while decoding. */
	struct shares *shares;
	struct gap_sites gap_sites;
	uint64_t withdrawn; /* instructions that a contradiction kept from being given out */
	bool changed_code;  /* some were decoded where it changed at an unknown time */
};

#endif

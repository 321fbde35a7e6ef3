/* SPDX-License-Identifier: GPL-2.0 */
/* Something for any thread to do. */
#ifndef CS_ETM_SESSION_SCHEDULE_WORK_H
#define CS_ETM_SESSION_SCHEDULE_WORK_H

#include "cs-etm-session/schedule/worker-tools.h"

struct work;

/* Returns 0 or an error. To be run again once a binary is open, it sets @work's lacking. */
typedef int work_fn(struct work *work, struct worker_tools *tools);

enum work_state {
	WORK_DONE,
	WORK_QUEUED,
	WORK_STARTED,
};

/* A zeroed one is done. */
struct work {
	int result;
	struct binary *lacking;

	/* The workers'. */
	work_fn *run;
	_Atomic enum work_state state;
	struct work *next;
};

static inline bool work__is_done(const struct work *work)
{
	return work->state == WORK_DONE;
}

#endif

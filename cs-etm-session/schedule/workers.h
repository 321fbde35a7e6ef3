/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that run jobs and other work. The session's own thread is one of them whenever it would
 * otherwise wait. The one lock is taken twice for each, and never while one runs.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_WORKERS_H
#define CS_ETM_SESSION_SCHEDULE_WORKERS_H

#include <pthread.h>

#include "cs-etm-session/schedule/work.h"

struct worker {
	struct worker_tools tools;
	struct workers *all;
	pthread_t thread;
} __attribute__((aligned(CACHE_LINE)));

struct workers {
	struct worker *each; /* the first is the session's thread */
	unsigned int nr, nr_started;
	struct step_pool pool;

	pthread_mutex_t lock;
	pthread_cond_t work_came, work_done;
	struct work *first_queued, *last_queued;
	struct work *last_urgent; /* of those at the front */
	struct work *stalled;	  /* for want of an image */
	atomic_uint nr_queued, nr_stalled;
	atomic_uint nr_running;
	_Atomic uint64_t time; /* nanoseconds of CPU time in work, if the options ask for it */
	uint64_t timing_cost;  /* which is no part of the session's own time */
	bool quitting;
};

/* At most @nr, or with 0 one a CPU, each with a copy of @tools. None starts until there is work. */
int workers__init(struct workers *workers, unsigned int nr, const struct worker_tools *tools);

/* Ends the work that has not started with -ECANCELED, and ends the threads. */
void workers__stop(struct workers *workers);
void workers__free(struct workers *workers);

/* Starts as many threads as @nr_jobs could keep busy. It is no error if the system has fewer. */
void workers__expect(struct workers *workers, uint64_t nr_jobs);

/* Has @work, which is done, run by @run. The second puts it before all that the first has queued. */
void workers__submit(struct workers *workers, struct work *work, work_fn *run);
void workers__submit_first(struct workers *workers, struct work *work, work_fn *run);

/* Runs @run for each of @nr slices, on any threads, and waits. Returns 0, -ENOMEM or an error of theirs. */
typedef int slice_fn(void *context, struct slice slice);
int workers__share(struct workers *workers, unsigned int nr, slice_fn *run, void *context);

/* Returns the result of @work, once it has one. */
int workers__finish(struct workers *workers, struct work *work);

#endif

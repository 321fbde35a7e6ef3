/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads that run jobs. The session's own thread is one of them whenever it would otherwise
 * wait. The one lock is taken twice a job, and never while decoding.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_WORKERS_H
#define CS_ETM_SESSION_SCHEDULE_WORKERS_H

#include <pthread.h>

#include "cs-etm-session/schedule/job.h"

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
	struct job *first_queued, *last_queued;
	struct job *stalled; /* for want of an image */
	atomic_uint nr_queued, nr_stalled;
	atomic_uint nr_running;
	bool quitting;
};

/* At most @nr, or with 0 one a CPU, each with a copy of @tools. None starts until there is work. */
int workers__init(struct workers *workers, unsigned int nr, const struct worker_tools *tools);

/* Drops the jobs that have not started, and ends the threads. */
void workers__stop(struct workers *workers);
void workers__free(struct workers *workers);

/* Starts as many threads as @nr_jobs could keep busy. It is no error if the system has fewer. */
void workers__expect(struct workers *workers, uint64_t nr_jobs);

void workers__submit(struct workers *workers, struct job *job);

/* Returns once @job, which was submitted, has its result. */
void workers__finish(struct workers *workers, struct job *job);

#endif

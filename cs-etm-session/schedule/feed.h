/* SPDX-License-Identifier: GPL-2.0 */
/* A feed cuts one fragment into jobs, and deals their results to its streams. */
#ifndef CS_ETM_SESSION_SCHEDULE_FEED_H
#define CS_ETM_SESSION_SCHEDULE_FEED_H

#include "cs-etm-session/schedule/stream.h"
#include "cs-etm-session/schedule/workers.h"

/* So that tiny fragments cannot fill memory with jobs. */
#define MIN_JOB_WEIGHT (JOB_SIZE / 8)

/* What the feeds of a session share. */
struct dispatch {
	struct pipeline *pipeline;
	struct workers *workers;
	struct job *spare_jobs;
	uint64_t bytes_out; /* of the jobs that are submitted and not yet dealt */
	uint64_t nr_streams;
	_Atomic uint64_t bytes_done;
};

struct feed {
	const struct fragment *fragment; /* its own copy, since the plan may move */
	uint64_t submitted;		 /* bytes */
	struct job *first_job, *last_job;
	unsigned int nr_jobs;
	struct port port; /* after the jobs submitted so far */
	bool ended;

	struct stream *streams;
	struct stream *by_id[NR_TRACE_IDS]; /* those that have not ended */
	unsigned int nr_ids;
	uint8_t id;   /* in force after the jobs dealt so far; at first INHERITED_ID */
	uint8_t loss; /* what the next stream's start follows */
	bool loss_told;
	size_t backlog; /* bytes dealt since every stream last had packets */
	struct feed *next;
	struct fragment copy;
};

struct feed *feed__new(const struct fragment *fragment);

/* No worker may be running its jobs. */
void feed__delete(struct feed *feed, struct dispatch *dispatch);

static inline bool feed__can_submit(const struct feed *feed)
{
	return feed->submitted < feed->fragment->size;
}

/* Both return 0 or a negative errno. */
int feed__submit(struct feed *feed, struct dispatch *dispatch);

/* Deals the next job, which must be submitted if there is one; after the last, ends the streams. */
int feed__deal(struct feed *feed, struct dispatch *dispatch);

void feed__remove(struct feed *feed, struct stream *stream);
void dispatch__free(struct dispatch *dispatch);

#endif

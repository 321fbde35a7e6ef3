/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the streams of all fragments in order: by timestamp, or failing that by AUX record. */
#ifndef CS_ETM_SESSION_SCHEDULE_MERGE_H
#define CS_ETM_SESSION_SCHEDULE_MERGE_H

#include "cs-etm-session/schedule/feed.h"

/* A zeroed one with its dispatch is idle. */
struct merge {
	struct dispatch dispatch;
	fragment_array plan; /* in the order in which they are opened */
	size_t nr_opened;
	bool last;   /* no more fragments will be added */
	bool paused; /* no job is under way */
	/* Feeds of the fragments that come next, which only have jobs under way. */
	struct feed *first_waiting, *last_waiting;
	size_t nr_waiting;
	ARRAY(struct feed *) open;
	ARRAY(struct stream *) ready; /* a heap, with the earliest on top */
	uint64_t earliest_end;	      /* of the open fragments */
};

/* Appends @fragments to the plan; with @last, none will follow. Returns 0 or -ENOMEM. */
int merge__add(struct merge *merge, const fragment_array *fragments, bool last);

/* Finishes the work that is under way, so that no worker reads the machine. */
void merge__pause(struct merge *merge);

/* Appends the fragments that are not done yet. Returns 0 or -ENOMEM. */
int merge__list_fragments(const struct merge *merge, fragment_array *fragments);

/* Delivers the planned trace that ran by @time. Returns as the queue does. */
int merge__run(struct merge *merge, uint64_t time);

/* The workers must have been stopped. */
void merge__free(struct merge *merge);

#endif

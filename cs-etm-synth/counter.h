/* SPDX-License-Identifier: GPL-2.0 */
/* The reader that counts for profiles. Workers have counted each sequence's middle (counts.h). */
#ifndef CS_ETM_SYNTH_COUNTER_H
#define CS_ETM_SYNTH_COUNTER_H

#include "cs-etm-synth/counts.h"
#include "cs-etm-synth/queue.h"

/* Turns @address in @view into the same code's in its home (step-cache.h). Returns 0 or -ENOMEM. */
typedef int find_home_fn(struct queue *queue, uint32_t *view, uint64_t *address);

struct counter {
	struct reader reader;
	struct tally *tally;
	struct counts *counts; /* for what it takes back */
	find_home_fn *find_home;
	/* The straight run that no taken branch has ended yet; none if it has no instructions. */
	uint64_t first, last;
	uint32_t view, instructions;
	uint64_t counted; /* the queue's instructions, at the end of the latest sequence */
};

/* Adds @counter to @queue. */
void counter__init(struct counter *counter, struct queue *queue, struct tally *tally,
		   struct counts *counts, find_home_fn *find_home);

#endif

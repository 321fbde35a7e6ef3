/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds where in one thread's trace its samples of other events were taken. Each was taken by an
 * exception that returns to the sample's ip, but not every such exception took a sample, and not
 * every sample's exception was traced.
 */
#ifndef CS_ETM_SESSION_HISTORY_PLACES_H
#define CS_ETM_SESSION_HISTORY_PLACES_H

#include <cs-etm/sample.h>

#include "cs-etm-base/array.h"

/* How much later than a sample the timestamp of its exception can be, in ns. */
#define STAMP_DELAY 10000

/* One allocation, which free() releases. */
struct stacks {
	uint32_t nr_branches, nr_callchain;
	bool partial;			 /* they are only what several possible places agree on */
	struct cs_etm_branch branches[]; /* and then the call chain */
};

/* An interrupt or a fault in the trace. */
struct place {
	uint64_t ip, time;
	struct stacks *stacks; /* NULL if no sample has this ip */
	bool is_fault;
	const struct other_sample *taker; /* the first that was found here */
};

struct other_sample {
	uint64_t ip, time;
	struct stacks *stacks; /* once its place is found */
	uint32_t serial, event;
	bool needs_interrupt; /* as a counter's or a timer's does; a fault will not do */
	bool paused;	      /* an earlier sample has paused the trace, and none has resumed it */
};

/* NULL if memory ran out. */
struct stacks *stacks__new(const struct cs_etm_branch *branches, uint32_t nr_branches,
			   const uint64_t *callchain, uint32_t nr_callchain);

static inline const uint64_t *stacks__callchain(const struct stacks *stacks)
{
	return (const uint64_t *)(stacks->branches + stacks->nr_branches);
}

/*
 * Both take arrays in order of time, give stacks to the samples that they can place, and return 0
 * or -ENOMEM. The first needs the places dated by the samples' clock. The second uses only the order.
 */
int place_by_time(struct other_sample *sample, struct place *places, size_t nr_places);
int place_by_order(struct other_sample *samples, size_t nr_samples, const struct place *places,
		   size_t nr_places);

#endif

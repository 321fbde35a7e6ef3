/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run is a series of ranges that the native engine has counted but not spelled out. It is a span
 * of the batch's log; each entry there is a step, and each step lists its ranges. So a reader can
 * find the Nth instruction by binary search, and look only at the ranges near it.
 */
#ifndef CS_ETM_DECODER_RUN_H
#define CS_ETM_DECODER_RUN_H

#include "cs-etm-decoder/batch.h"

/* What a few atoms do from one address. Any thread may read it, but for @uses. */
struct step {
	uint64_t uses; /* for whoever counts on the thread that owns the cache */
	uint64_t start;
	/* The first and the last range that end in a taken branch, or NULL. */
	const struct range *first_taken, *last_taken;
	uint64_t last_target; /* of @last_taken; UNKNOWN_ADDRESS if the next step starts there */
	/* Enough to follow calls by, if none comes before the last range. */
	struct range last;
	uint64_t low, high; /* every range lies between these */
	bool inner_calls;
	uint32_t view, nr_ranges;
	const struct range *ranges[];
};

/* The totals of the entries before @index. */
static inline struct log_entry log__before(const struct batch *batch, uint32_t index)
{
	return index ? batch->log.items[index - 1] : (struct log_entry){};
}

static inline uint32_t run__instructions(const struct batch *batch, struct run run)
{
	return log__before(batch, run.end).instructions -
	       log__before(batch, run.first).instructions;
}

static inline uint32_t run__taken(const struct batch *batch, struct run run)
{
	return log__before(batch, run.end).taken - log__before(batch, run.first).taken;
}

/* The entry that holds the run's @nth instruction, counting from 1; @run.end if none does. */
uint32_t run__find_instruction(const struct batch *batch, struct run run, uint64_t nth);

/* The same for its @nth taken branch. */
uint32_t run__find_taken(const struct batch *batch, struct run run, uint64_t nth);

#endif

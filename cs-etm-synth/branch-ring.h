/* SPDX-License-Identifier: GPL-2.0 */
/* The latest taken branches of a stretch. */
#ifndef CS_ETM_SYNTH_BRANCH_RING_H
#define CS_ETM_SYNTH_BRANCH_RING_H

#include "cs-etm-decoder/sequence.h"

struct branch_ring {
	struct cs_etm_branch *entries; /* twice @depth, filled from the end towards the start */
	uint32_t depth, newest, nr;
	/* The branches of a log that are newer than the entries. Most are never asked for. */
	const struct batch *batch;
	struct log_place deferred_end;
	uint32_t nr_deferred;
	/* The few that have come since, which need not have them worked out either. */
	struct cs_etm_branch later[4];
	unsigned int nr_later;
};

int branch_ring__init(struct branch_ring *ring, uint32_t depth);
void branch_ring__exit(struct branch_ring *ring);
void branch_ring__clear(struct branch_ring *ring);

/* @flags are enum cs_etm_flag. */
void branch_ring__push(struct branch_ring *ring, uint64_t from, uint64_t to, uint32_t flags);

/*
 * Pushes the last @nr taken branches that lead up to the range at @end. Call branch_ring__release()
 * before @batch goes away.
 */
void branch_ring__push_log(struct branch_ring *ring, const struct batch *batch,
			   struct log_place end, uint32_t nr);

/* Makes @ring what one of the same depth was, from a copy of that and of its @entries. */
void branch_ring__restore(struct branch_ring *ring, const struct branch_ring *copy,
			  const struct cs_etm_branch *entries);

/* Works out the deferred branches. Returns how many entries there are: at most the depth. */
uint32_t branch_ring__settle(struct branch_ring *ring);

static inline void branch_ring__release(struct branch_ring *ring, const struct batch *batch)
{
	if (ring->batch == batch)
		branch_ring__settle(ring);
}

/* The entries that are worked out, newest first. Valid until the next push. */
static inline const struct cs_etm_branch *branch_ring__entries(const struct branch_ring *ring)
{
	return ring->entries + ring->newest;
}

#endif

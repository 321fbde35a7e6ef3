/* SPDX-License-Identifier: GPL-2.0 */
/* The latest taken branches of a stretch. */
#ifndef CS_ETM_SYNTH_BRANCH_RING_H
#define CS_ETM_SYNTH_BRANCH_RING_H

#include "cs-etm-decoder/sequence.h"

struct branch_ring {
	struct cs_etm_branch *entries; /* twice @depth, filled from the end towards the start */
	uint32_t depth, newest, nr;
	/* A sequence whose branches are newer than the entries. Most are never asked for. */
	const struct batch *batch;
	struct sequence deferred;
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
 * Pushes the branches of @sequence but for its last range's, whose target lies beyond it. Call
 * branch_ring__release() before @batch goes away.
 */
void branch_ring__push_sequence(struct branch_ring *ring, const struct batch *batch,
				struct sequence sequence);

/* Works out the deferred branches. Returns how many entries there are: at most the depth. */
uint32_t branch_ring__settle(struct branch_ring *ring);

static inline void branch_ring__release(struct branch_ring *ring, const struct batch *batch)
{
	if (ring->batch == batch)
		branch_ring__settle(ring);
}

/* The entries of a settled ring, newest first. Valid until the next push. */
static inline const struct cs_etm_branch *branch_ring__entries(const struct branch_ring *ring)
{
	return ring->entries + ring->newest;
}

#endif

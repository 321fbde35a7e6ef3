// SPDX-License-Identifier: GPL-2.0
/*
 * The entries slide down a buffer of twice the depth, and jump back up when they reach its start.
 * That way a sample's stack is always in one piece and in order, and need not be copied.
 */
#include "cs-etm-synth/branch-ring.h"

/* perf's PERF_BR_*, which old kernel headers lack some of. */
enum branch_type {
	TYPE_CONDITIONAL = 1,
	TYPE_JUMP,
	TYPE_INDIRECT_JUMP,
	TYPE_CALL,
	TYPE_INDIRECT_CALL,
	TYPE_RETURN,
	TYPE_SYSCALL,
	TYPE_CONDITIONAL_CALL = 9,
	TYPE_CONDITIONAL_RETURN,
	TYPE_EXCEPTION_RETURN,
	TYPE_INTERRUPT,
};

static enum branch_type branch_type(uint32_t flags)
{
	/* By CALL, RETURN and CONDITIONAL, and then by INDIRECT. */
	static const uint8_t types[8][2] = {
		{ TYPE_JUMP, TYPE_INDIRECT_JUMP },
		{ TYPE_CALL, TYPE_INDIRECT_CALL },
		{ TYPE_RETURN, TYPE_RETURN },
		[4] = { TYPE_CONDITIONAL, TYPE_CONDITIONAL },
		{ TYPE_CONDITIONAL_CALL, TYPE_CONDITIONAL_CALL },
		{ TYPE_CONDITIONAL_RETURN, TYPE_CONDITIONAL_RETURN },
	};

	if (likely(!(flags & (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT))))
		return types[(flags >> 1) & 7][!!(flags & CS_ETM_FLAG_INDIRECT)];
	if (flags & CS_ETM_FLAG_RETURN)
		return TYPE_EXCEPTION_RETURN;
	return flags & CS_ETM_FLAG_SYSCALL ? TYPE_SYSCALL : TYPE_INTERRUPT;
}

int branch_ring__init(struct branch_ring *ring, uint32_t depth)
{
	*ring = (struct branch_ring){ .depth = depth };
	branch_ring__clear(ring);
	ring->entries = reallocarray(NULL, 2 * depth + 1, sizeof(*ring->entries));
	return ring->entries ? 0 : -ENOMEM;
}

void branch_ring__exit(struct branch_ring *ring)
{
	free(ring->entries);
}

void branch_ring__clear(struct branch_ring *ring)
{
	ring->newest = 2 * ring->depth;
	ring->nr = ring->nr_later = 0;
	ring->batch = NULL;
}

static inline struct cs_etm_branch entry(uint64_t from, uint64_t to, uint32_t flags)
{
	return (struct cs_etm_branch){ from, to,
				       (uint64_t)branch_type(flags) << CS_ETM_BRANCH_TYPE_SHIFT };
}

/* Adds @nr entries, at most the depth, for the caller to fill. */
static inline struct cs_etm_branch *add_entries(struct branch_ring *ring, uint32_t nr)
{
	ring->nr = min_u64(ring->nr + nr, ring->depth);
	if (unlikely(ring->newest < nr)) {
		uint32_t kept = ring->nr - nr;

		memmove(ring->entries + 2 * ring->depth - kept, ring->entries + ring->newest,
			kept * sizeof(*ring->entries));
		ring->newest = 2 * ring->depth - kept;
	}
	ring->newest -= nr;
	return ring->entries + ring->newest;
}

void branch_ring__push(struct branch_ring *ring, uint64_t from, uint64_t to, uint32_t flags)
{
	if (!ring->depth)
		return;
	if (ring->batch && ring->nr_later < ARRAY_SIZE(ring->later)) {
		ring->later[ring->nr_later++] = entry(from, to, flags);
		return;
	}
	branch_ring__settle(ring);
	*add_entries(ring, 1) = entry(from, to, flags);
}

void branch_ring__push_log(struct branch_ring *ring, const struct batch *batch,
			   struct log_place end, uint32_t nr)
{
	if (!ring->depth || !nr)
		return;
	if (nr >= ring->depth)
		branch_ring__clear(ring);
	else
		branch_ring__settle(ring);
	ring->batch = batch;
	ring->deferred_end = end;
	ring->nr_deferred = min_u64(nr, ring->depth);
}

void branch_ring__restore(struct branch_ring *ring, const struct branch_ring *copy,
			  const struct cs_etm_branch *entries)
{
	struct cs_etm_branch *own = ring->entries;

	*ring = *copy;
	ring->entries = own;
	if (ring->nr)
		memcpy(own + ring->newest, entries, ring->nr * sizeof(*entries));
}

/*
 * Fills @out up to @end with the branches before @place. Whether a range ends in one cannot be
 * predicted, so each is written, and the next overwrites it if it is none.
 */
static void spell_out(const struct batch *batch, struct log_place place, struct cs_etm_branch *out,
		      const struct cs_etm_branch *end)
{
	uint32_t index = place.entry, left = place.range;
	const struct step *step = batch__step(batch, index);
	uint64_t bias = batch__bias(batch, index), to = step->ranges[left]->start + bias;

	while (out < end) {
		const struct range *range;

		if (!left) {
			step = batch__step(batch, --index);
			bias = batch__bias(batch, index);
			left = step->nr_ranges;
		}
		range = step->ranges[--left];
		*out = entry(range->end - range->last_size + bias, to, range->flags);
		out += !!range->flags;
		to = range->start + bias;
	}
}

uint32_t branch_ring__settle(struct branch_ring *ring)
{
	const struct batch *batch = ring->batch;
	struct cs_etm_branch *entries;

	if (!batch)
		return ring->nr;
	ring->batch = NULL;
	entries = add_entries(ring, ring->nr_deferred);
	spell_out(batch, ring->deferred_end, entries, entries + ring->nr_deferred);
	for (unsigned int i = 0; i < ring->nr_later; i++)
		*add_entries(ring, 1) = ring->later[i];
	ring->nr_later = 0;
	return ring->nr;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/span.h"

#include "cs-etm-synth/place.h"

void span__init(struct span *span, const struct synth *synth, const struct batch *batch,
		const struct outline *outline, uint64_t nth)
{
	span->synth = synth;
	span->batch = batch;
	span->at = (struct log_place){ outline->sequence.first, 0 };
	span->gap = outline->first_gap;
	span->end = outline->sequence.end;
	span->instructions = outline->before.instructions;
	span->taken = outline->before.taken;
	span->next = outline->before.instructions + nth - 1;
}

/* Gives @ring the branches up to @place, before which the batch has @taken. None reaches over a gap. */
static void take_branches(struct span *span, struct branch_ring *ring, struct log_place place,
			  uint32_t taken)
{
	const struct batch *batch = span->batch;

	for (; span->gap < batch->folded_gaps.nr &&
	       batch->folded_gaps.items[span->gap].entry <= place.entry;
	     span->gap++) {
		branch_ring__clear(ring);
		span->taken = batch->folded_gaps.items[span->gap].taken;
	}
	branch_ring__push_log(ring, batch, place, taken - span->taken);
	span->taken = taken;
}

/* Moves to the range that has @instruction, and gives @ring the branches on the way. */
static void seek(struct span *span, struct branch_ring *ring, uint64_t instruction)
{
	const struct batch *batch = span->batch;
	uint32_t passed = batch->log.items[span->at.entry].instructions, taken = span->taken;
	const struct range *const *range;

	if (instruction >= passed) {
		struct sequence rest = { span->at.entry + 1, span->end };
		uint32_t entry = sequence__find_instruction(batch, rest, instruction - passed + 1);

		span->at = (struct log_place){ entry, 0 };
		span->instructions = log__before(batch, entry).instructions;
		taken = log__before(batch, entry).taken;
	}
	range = batch__step(batch, span->at.entry)->ranges + span->at.range;
	for (; span->instructions + (*range)->count <= instruction; range++, span->at.range++) {
		span->instructions += (*range)->count;
		taken += !!(*range)->flags;
	}
	take_branches(span, ring, span->at, taken);
}

static bool has_fresh_stacks(const struct span *span)
{
	return span->synth->opts.window == CS_ETM_WINDOW_FRESH;
}

static void move_on(struct span *span, struct branch_ring *ring, uint64_t nr)
{
	span->next += nr * span->shared.period;
	/* The cycles so far went to the first sample, and a span has no counts inside. */
	span->shared.ipc_instructions = span->shared.ipc_cycles = 0;
	if (has_fresh_stacks(span))
		branch_ring__clear(ring);
}

int span__give(struct span *span, struct branch_ring *ring, uint64_t nr, cs_etm_sample_fn give,
	       void *context)
{
	struct place place = {};
	struct range range;
	int err = 0;

	for (; nr && !err; nr--) {
		struct cs_etm_sample sample = span->shared;

		if (!place.range || span->next - span->instructions >= range.count) {
			seek(span, ring, span->next);
			range = batch__range(span->batch, span->at.entry, span->at.range);
			place = range__first_place(&range, sample.space);
		}
		place__move_to(&place, span->synth, span->next - span->instructions);
		place__describe(&place, span->synth, &sample);
		sample.position += span->instructions;
		sample.nr_branches = branch_ring__settle(ring);
		sample.branches = branch_ring__entries(ring);
		err = give(context, &sample);
		move_on(span, ring, 1);
	}
	return err;
}

void span__skip(struct span *span, struct branch_ring *ring, uint64_t nr)
{
	if (has_fresh_stacks(span))
		seek(span, ring, span->next + (nr - 1) * span->shared.period);
	move_on(span, ring, nr);
}

void span__finish(struct span *span, const struct outline *outline, struct branch_ring *ring)
{
	take_branches(span, ring, (struct log_place){ span->end - 1, outline->last_index },
		      outline->after.taken - !!outline->last.flags);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A span is the periodic samples of one sequence that share their owner and their date. It holds all
 * that is needed to place them and to build their stacks, so any thread can do that, at any time.
 */
#ifndef CS_ETM_SYNTH_SPAN_H
#define CS_ETM_SYNTH_SPAN_H

#include "cs-etm-decoder/outline.h"
#include "cs-etm-synth/branch-ring.h"
#include "cs-etm-synth/synth.h"

/* Instructions and branches are counted from the start of the batch. */
struct span {
	const struct synth *synth;
	const struct batch *batch;
	struct log_place at;	     /* no later than the next sample */
	uint32_t end;		     /* of the sequence */
	uint32_t instructions;	     /* before @at */
	uint32_t taken;		     /* branches before @at, all of which the ring has had */
	uint32_t gap;		     /* the first folded one after @at */
	uint64_t next;		     /* instructions before the next sample's */
	struct cs_etm_sample shared; /* what all have in common; its position is the batch's */
};

/* Its first sample is the @nth instruction. Set @shared before any is given or skipped. */
void span__init(struct span *span, const struct synth *synth, const struct batch *batch,
		const struct outline *outline, uint64_t nth);

/* Gives the next @nr samples, with their stacks from @ring. Returns 0, or what @give did. */
int span__give(struct span *span, struct branch_ring *ring, uint64_t nr, cs_etm_sample_fn give,
	       void *context);

/* Moves on as if they had been given. */
void span__skip(struct span *span, struct branch_ring *ring, uint64_t nr);

/* Gives @ring the rest of the sequence's branches, but for one that leads out of it. */
void span__finish(struct span *span, const struct outline *outline, struct branch_ring *ring);

#endif

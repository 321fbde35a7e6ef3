/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An outline is what it takes to pass over a sequence: its two ends. Whichever thread made the batch
 * draws them, so that the one that reads it need not fetch the log and the steps.
 */
#ifndef CS_ETM_DECODER_OUTLINE_H
#define CS_ETM_DECODER_OUTLINE_H

#include "cs-etm-decoder/sequence.h"

struct log_totals {
	uint32_t instructions, taken;
};

struct outline {
	struct sequence sequence;
	struct log_totals before, after; /* the batch's */
	struct range first, last;
	uint32_t last_index; /* of @last in its step */
	uint32_t stamps;     /* the batch's timestamps that come before the last entry */
	uint32_t first_gap;  /* the batch's folded gaps that come before it */

	/* Drawn on request. Each run is given as one range, whatever branches it did not take. */
	struct range first_run; /* up to and with the first taken branch, if there is one */
	struct range last_taken, last_run; /* the run after that branch; empty if there is none */
};

/* Draws the outline of each sequence, and numbers its packet. Returns 0 or -ENOMEM. */
int batch__outline(struct batch *batch, bool with_runs);

/* Narrows @outline to a @part of its sequence, but for its stamps and runs. */
void outline__narrow(struct outline *outline, const struct batch *batch, struct sequence part);

static inline uint32_t outline__instructions(const struct outline *outline)
{
	return outline->after.instructions - outline->before.instructions;
}

static inline uint32_t outline__taken(const struct outline *outline)
{
	return outline->after.taken - outline->before.taken;
}

#endif

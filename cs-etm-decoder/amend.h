/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to the end of a batch, for when later trace shows that it is not what happened. */
#ifndef CS_ETM_DECODER_AMEND_H
#define CS_ETM_DECODER_AMEND_H

#include "cs-etm-decoder/batch.h"

/* How much a batch held at some time. */
struct batch_mark {
	uint32_t packets, steps, stamps, cycles;
};

static inline struct batch_mark batch__mark(const struct batch *batch)
{
	return (struct batch_mark){ batch->packets.nr, batch->log.nr, batch->stamps.nr,
				    batch->cycles.nr };
}

static inline void batch__truncate(struct batch *batch, struct batch_mark mark)
{
	batch->packets.nr = mark.packets;
	batch->log.nr = mark.steps;
	batch->stamps.nr = mark.stamps;
	batch->cycles.nr = mark.cycles;
}

/* For both of these, every entry of the log must be in a sequence packet. */

/* Takes out the ranges that came after @mark, and keeps all else. Returns their instructions. */
uint64_t batch__withdraw(struct batch *batch, struct batch_mark mark);

/* Replaces the flags of the last range, which must exist. Returns 0 or -ENOMEM. */
int batch__set_last_flags(struct batch *batch, uint32_t flags);

#endif

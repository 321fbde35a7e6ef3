/* SPDX-License-Identifier: GPL-2.0 */
/* What the reference engine gives out. All is dated by @now.offset. */
#ifndef CS_ETM_DECODER_OPENCSD_OUTPUT_H
#define CS_ETM_DECODER_OPENCSD_OUTPUT_H

#include "cs-etm-decoder/opencsd/state.h"

void opencsd__give(struct opencsd *opencsd, const struct packet *packet);
void opencsd__give_ticks(struct opencsd *opencsd, uint64_t ticks);
void opencsd__give_cycles(struct opencsd *opencsd, uint64_t cycles);

/* Ends any loss. The range stays in doubt until opencsd__confirm(). */
void opencsd__give_range(struct opencsd *opencsd, const struct range *range);

static inline void opencsd__confirm(struct opencsd *opencsd)
{
	opencsd->now.doubt.exists = false;
}

/*
 * Trace stops. With a cause, the bytes from here to the next range are lost. A bad packet also
 * withdraws the ranges that are in doubt.
 */
void opencsd__give_gap(struct opencsd *opencsd, struct gap gap);

/* Moves to @out all that can no longer be withdrawn, or with @last everything. */
void opencsd__deliver(struct opencsd *opencsd, bool last, struct batch *out);

#endif

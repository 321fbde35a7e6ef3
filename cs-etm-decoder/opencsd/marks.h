/* SPDX-License-Identifier: GPL-2.0 */
/*
 * OpenCSD's elements lag behind its packets: by an instruction in ETMv3, and under speculation by
 * all that is not committed. What a packet says waits here as a mark, until they have caught up.
 */
#ifndef CS_ETM_DECODER_OPENCSD_MARKS_H
#define CS_ETM_DECODER_OPENCSD_MARKS_H

#include "cs-etm-decoder/opencsd/state.h"

void opencsd__add_mark(struct opencsd *opencsd, const struct mark *mark);

static inline void opencsd__add_value(struct opencsd *opencsd, enum mark_type type, uint64_t offset,
				      uint64_t value)
{
	opencsd__add_mark(opencsd,
			  &(struct mark){ .type = type, .offset = offset, .value = value });
}

/* Acts on the marks up to @offset. Returns the one that goes with the elements there, or NULL. */
const struct mark *opencsd__take_marks(struct opencsd *opencsd, uint64_t offset);

/* Gives a gap at @offset, after what came before it, and skips to the next sync point. */
void opencsd__stop(struct opencsd *opencsd, uint64_t offset, enum cs_etm_loss_cause cause);

void opencsd__give_transaction(struct opencsd *opencsd, uint32_t flags);

/* An M-profile handler returns as any function does, so only a packet tells. */
void opencsd__take_exception_return(struct opencsd *opencsd);

#endif

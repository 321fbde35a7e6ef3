/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A unit that traces speculatively says later which elements ran. We read ahead until a packet's
 * fate is known, so that the rest of the engine sees only what was committed.
 */
#ifndef CS_ETM_DECODER_NATIVE_SPECULATION_H
#define CS_ETM_DECODER_NATIVE_SPECULATION_H

#include "cs-etm-decoder/native/state.h"

/* What a cancel can take away. */
struct element {
	uint32_t offset; /* of its packet */
	uint8_t kind;
};

/* What has been read ahead in one input. A zeroed one is ready. */
struct speculation {
	ARRAY(struct element) elements;
	size_t next;	/* the first that has not been asked for */
	size_t settled; /* the first that can still be cancelled */
	size_t ahead;	/* the offset of the first packet that has not been read */
	uint32_t uncommitted;
	uint32_t unseen; /* the oldest of those, which came before we began to read */
};

/*
 * Leaves of @packet, the one at @input->done, what ran. @uncommitted counts the elements that wait
 * for a commit: before the packet, and then after it. Returns 0, NEEDS_MORE_BYTES or -ENOMEM.
 */
int speculation__resolve(struct speculation *speculation, const struct etm4_config *config,
			 const struct native_input *input, struct etm4_packet *packet,
			 uint32_t *uncommitted);

/* Call it when packets have been skipped. */
static inline void speculation__forget(struct speculation *speculation)
{
	speculation->ahead = 0;
}

static inline void speculation__exit(struct speculation *speculation)
{
	array__free(&speculation->elements);
}

#endif

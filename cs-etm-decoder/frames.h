/* SPDX-License-Identifier: GPL-2.0 */
/* The 16-byte frames in which a CoreSight formatter interleaves the bytes of its trace IDs. */
#ifndef CS_ETM_DECODER_FRAMES_H
#define CS_ETM_DECODER_FRAMES_H

#include "cs-etm-base/array.h"

#define FRAME_SIZE 16
#define NR_TRACE_IDS 128
/* It takes the reserved IDs' bytes too. Zeros there are padding, and are dropped; the rest is junk. */
#define NULL_TRACE_ID 0
#define LAST_TRACE_ID 0x6f

typedef ARRAY(uint8_t) byte_array;

struct deframer {
	byte_array streams[NR_TRACE_IDS]; /* appended to; the caller empties them */
	uint8_t id;			  /* the current one */
	bool plain;			  /* for tests: use no vector instructions */
};

/*
 * Sorts the bytes of whole frames into the deframer's streams. It stops after a barrier: a frame of
 * sync words, by which the driver marks that the sink lost data. Sets @used to the bytes taken.
 * Returns 1 after a barrier, 0 at the end, or -ENOMEM.
 */
int deframer__split(struct deframer *deframer, const uint8_t *frames, size_t size, size_t *used);

void deframer__free(struct deframer *deframer);

#endif

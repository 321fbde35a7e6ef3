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

#define FULL_SYNC 0x7fffffff

/* How a buffer holds its trace. */
enum framing {
	FRAMING_MEMORY,	 /* frame after frame, as a sink stores them */
	FRAMING_NONE,	 /* one unit's bytes, without frames */
	FRAMING_PORT,	 /* frames and sync words, as a trace port sends them */
	FRAMING_DSTREAM, /* the same, in the blocks that Arm's probes store */
	FRAMING_UNKNOWN, /* MEMORY or PORT: see framing__recognize() */
};

static inline bool framing__is_port(enum framing framing)
{
	return framing == FRAMING_PORT || framing == FRAMING_DSTREAM;
}

/* A barrier is a frame of sync words, by which a driver marks that its sink lost data. */
static inline bool frame__is_barrier(const uint8_t *frame)
{
	const uint64_t words = (uint64_t)FULL_SYNC << 32 | FULL_SYNC;

	return load_le64(frame) == words && load_le64(frame + 8) == words;
}

typedef ARRAY(uint8_t) byte_array;

struct deframer {
	byte_array streams[NR_TRACE_IDS]; /* appended to; the caller empties them */
	uint8_t id;			  /* the current one */
	bool plain;			  /* for tests: use no vector instructions */
};

/*
 * Sorts the bytes of whole frames into the deframer's streams. It stops after a barrier. Sets @used
 * to the bytes taken. Returns 1 after a barrier, 0 at the end, or -ENOMEM.
 */
int deframer__split(struct deframer *deframer, const uint8_t *frames, size_t size, size_t *used);

void deframer__free(struct deframer *deframer);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the frames in what was captured from a trace port. A port sends a full sync word between
 * frames now and then, and half a one wherever it has nothing to send. A capture can start at any
 * byte, so only a full sync word shows where frames start.
 */
#ifndef CS_ETM_DECODER_PORT_H
#define CS_ETM_DECODER_PORT_H

#include "cs-etm-decoder/frames.h"

/* A zeroed one with its framing is at the start of a capture. */
struct port {
	enum framing framing; /* FRAMING_PORT or FRAMING_DSTREAM */
	uint64_t offset;      /* of the next byte */
	uint32_t recent;      /* the last four, the latest on top */
	bool in_sync;
	uint64_t nr; /* of @frame; or, before the first sync word, of all the bytes so far */
	uint8_t frame[FRAME_SIZE];
};

/*
 * Appends to @frames those that end in the next @size bytes, as a sink would have stored them: a
 * frame that lacks bytes becomes a barrier. Adds the bytes before the first sync word to @skipped.
 * Returns 0 or -ENOMEM.
 */
int port__find_frames(struct port *port, const uint8_t *bytes, size_t size, byte_array *frames,
		      uint64_t *skipped);

/* Enough bytes for the longest period between sync words, which is 4,095 frames. */
#define FRAMING_EVIDENCE (68u << 10)

/* Tells FRAMING_PORT from FRAMING_MEMORY, by the first bytes of a buffer. */
enum framing framing__recognize(const uint8_t *bytes, size_t size);

#endif

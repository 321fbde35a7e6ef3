// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/port.h"

/* Both would switch to the trace ID 0x7f, which is reserved so that no frame can hold them. */
#define FULL_SYNC_SIZE 4
#define HALF_SYNC 0x7fff
#define HALF_SYNC_SIZE 2

/* The rest of a block is the probe's own. */
#define DSTREAM_BLOCK_SIZE 512
#define DSTREAM_TRACE_SIZE 504

static void put_barrier(byte_array *frames)
{
	const uint32_t word = htole32(FULL_SYNC);

	for (int i = 0; i < FRAME_SIZE; i += sizeof(word), frames->nr += sizeof(word))
		memcpy(frames->items + frames->nr, &word, sizeof(word));
}

static void seek_sync(struct port *port, uint64_t *skipped)
{
	/* A byte is known to be no part of a sync word once three more have come. */
	if (port->recent != FULL_SYNC) {
		*skipped += ++port->nr >= FULL_SYNC_SIZE;
		return;
	}
	port->in_sync = true;
	port->nr = 0;
}

static void take_byte(struct port *port, uint8_t byte, byte_array *frames)
{
	port->frame[port->nr++] = byte;
	if (port->recent == FULL_SYNC) {
		if (port->nr != FULL_SYNC_SIZE)
			put_barrier(frames);
		port->nr = 0;
	} else if (port->recent >> 16 == HALF_SYNC && port->nr % HALF_SYNC_SIZE == 0) {
		port->nr -= HALF_SYNC_SIZE;
	} else if (port->nr == FRAME_SIZE) {
		memcpy(frames->items + frames->nr, port->frame, FRAME_SIZE);
		frames->nr += FRAME_SIZE;
		port->nr = 0;
	}
}

int port__find_frames(struct port *port, const uint8_t *bytes, size_t size, byte_array *frames,
		      uint64_t *skipped)
{
	for (size_t i = 0; i < size; i++, port->offset++) {
		if (port->framing == FRAMING_DSTREAM &&
		    port->offset % DSTREAM_BLOCK_SIZE >= DSTREAM_TRACE_SIZE)
			continue;
		if (array__reserve(frames, FRAME_SIZE))
			return -ENOMEM;
		port->recent = port->recent >> 8 | (uint32_t)bytes[i] << 24;
		if (port->in_sync)
			take_byte(port, bytes[i], frames);
		else
			seek_sync(port, skipped);
	}
	return 0;
}

enum framing framing__recognize(const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + FULL_SYNC_SIZE <= size; at++) {
		if (at % FRAME_SIZE == 0 && at + FRAME_SIZE <= size &&
		    frame__is_barrier(bytes + at))
			at += FRAME_SIZE - 1;
		else if (load_le32(bytes + at) == FULL_SYNC)
			return FRAMING_PORT;
	}
	return FRAMING_MEMORY;
}

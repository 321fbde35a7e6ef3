// SPDX-License-Identifier: GPL-2.0
/*
 * An odd byte of a frame is data. An even byte is a new ID if its bit 0 is set, and otherwise data
 * whose bit 0 is kept in the frame's last byte. For an ID, that kept bit says that the next byte
 * still belongs to the old one.
 */
#include "cs-etm-decoder/frames.h"

#include "cs-etm-decoder/frames-vector.h"

/* Makes @id current, with room for all the @size bytes that are left. */
static int switch_id(struct deframer *deframer, uint8_t id, size_t size)
{
	deframer->id = id > LAST_TRACE_ID ? NULL_TRACE_ID : id;
	return array__reserve(&deframer->streams[deframer->id], size);
}

static void put(struct deframer *deframer, uint8_t byte)
{
	byte_array *stream = &deframer->streams[deframer->id];

	stream->items[stream->nr++] = byte;
}

static int split_frame(struct deframer *deframer, const uint8_t *frame, size_t left)
{
	for (int i = 0; i < FRAME_SIZE; i += 2) {
		bool kept = (frame[FRAME_SIZE - 1] >> i / 2) & 1, has_next = i + 2 < FRAME_SIZE;

		if (frame[i] & 1) {
			if (kept && has_next) {
				put(deframer, frame[i + 1]);
				has_next = false;
			}
			if (switch_id(deframer, frame[i] >> 1, left))
				return -ENOMEM;
		} else {
			put(deframer, frame[i] | kept);
		}
		if (has_next)
			put(deframer, frame[i + 1]);
	}
	return 0;
}

static void drop_zeros(byte_array *stream)
{
	size_t kept = 0;

	array_for_each(byte, stream)
		if (*byte)
			stream->items[kept++] = *byte;
	stream->nr = kept;
}

int deframer__split(struct deframer *deframer, const uint8_t *frames, size_t size, size_t *used)
{
	const uint8_t *at = frames, *end = frames + size / FRAME_SIZE * FRAME_SIZE;
	bool vectors = !deframer->plain && frames__have_vectors();
	int result = array__reserve(&deframer->streams[deframer->id], size + FRAME_SIZE);

	while (!result && at < end) {
		if (vectors)
			at = frames__split_vectors(deframer, at, end);
		if (at == end)
			break;
		if (frame__is_barrier(at)) {
			deframer->id = NULL_TRACE_ID;
			result = 1;
		} else {
			result = split_frame(deframer, at, end - at + FRAME_SIZE);
		}
		at += FRAME_SIZE;
	}
	drop_zeros(&deframer->streams[NULL_TRACE_ID]);
	*used = result ? (size_t)(at - frames) : size;
	return result;
}

void deframer__free(struct deframer *deframer)
{
	for (int id = 0; id < NR_TRACE_IDS; id++)
		array__free(&deframer->streams[id]);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/fragment.h"

#include "cs-etm-decoder/port.h"

#define PERF_PADDING 7 /* zeros at most, after a buffer */

static enum framing recognize_framing(const struct ring *ring, uint64_t offset, uint64_t size)
{
	uint8_t bytes[FRAMING_EVIDENCE];

	size = min_u64(size, sizeof(bytes));
	if (ring__read(ring, offset, bytes, size))
		return FRAMING_MEMORY; /* whoever reads the trace will meet that error too */
	return framing__recognize(bytes, size);
}

void fragment__find_start(struct fragment *fragment, uint64_t first)
{
	uint64_t end = fragment->offset + fragment->size, start = max_u64(first, fragment->offset);
	uint64_t aligned = fragment->wrapped ? end : fragment->offset;

	if (fragment->framing == FRAMING_UNKNOWN)
		fragment->framing = recognize_framing(fragment->ring, start, end - start);
	if (fragment->framing == FRAMING_MEMORY)
		start += (aligned - start) % FRAME_SIZE;
	fragment->offset = min_u64(start, end);
	fragment->size = end - fragment->offset;
}

/* Plans each unbroken part of @whole that the buffers hold. No byte of a ring is planned twice. */
static int plan_fragment(const struct fragment *whole, fragment_array *plan)
{
	struct ring *ring = whole->ring;
	uint64_t end = whole->offset + whole->size, at = max_u64(whole->offset, ring->planned_end);
	uint64_t missing = whole->size;
	size_t index = ring__first_buffer(ring, at), planned = plan->nr;
	struct fragment part = *whole;

	while (at < end && index < ring->buffers.nr && ring->buffers.items[index].offset < end) {
		uint64_t first = max_u64(at, ring->buffers.items[index].offset);

		do
			at = min_u64(end, buffer__end(&ring->buffers.items[index++]));
		while (at < end && index < ring->buffers.nr &&
		       ring->buffers.items[index].offset <= at);
		ring->planned_end = at;
		missing -= at - first;
		part = *whole;
		fragment__find_start(&part, first);
		part.offset = min_u64(part.offset, at);
		part.size = at - part.offset;
		if (plan->nr > planned)
			part.loss = CS_ETM_LOSS_NONE;
		if (array__push(plan, part))
			return -ENOMEM;
	}
	missing = whole->overwritten ? 0 : missing;
	part.size = 0;
	if (plan->nr == planned && (missing || whole->loss) && array__push(plan, part))
		return -ENOMEM;
	if (missing)
		array__last(plan)->missing = missing;
	return 0;
}

/* Moves @at past padding. Returns whether what follows, before @end, is more than zeros. */
static bool find_trace(const struct ring *ring, uint64_t *at, uint64_t end)
{
	static const uint8_t zeros[2 * FRAME_SIZE];
	uint8_t bytes[4096];

	while (*at < end && end - *at > PERF_PADDING) {
		size_t index = ring__first_buffer(ring, *at), size, padding = 0;

		if (index == ring->buffers.nr || ring->buffers.items[index].offset >= end)
			break;
		*at = max_u64(*at, ring->buffers.items[index].offset);
		size = min_u64(min_u64(end, buffer__end(&ring->buffers.items[index])) - *at,
			       sizeof(bytes));
		if (ring__read(ring, *at, bytes, size))
			break;
		while (padding < size && bytes[padding] == TRBE_PADDING)
			padding++;
		*at += padding;
		if (!padding)
			return memcmp(bytes, zeros, min_u64(size, sizeof(zeros)));
	}
	return false;
}

/* Plans the trace that no AUX record names before fragment @index, or else after the last. */
static int plan_unnamed(struct ring *ring, size_t index, fragment_array *plan)
{
	bool is_tail = index == ring->fragments.nr;
	struct fragment hole = ring->fragments.items[index - is_tail];
	uint64_t start = ring->planned_end, end = is_tail ? UINT64_MAX : hole.offset;

	if (!find_trace(ring, &start, end))
		return 0;
	/* Frames have no padding. */
	hole.offset = hole.framing == FRAMING_NONE ? start : ring->planned_end;
	hole.size = end - hole.offset;
	hole.begin = index ? ring->fragments.items[index - 1].time : 0;
	hole.time = is_tail ? UINT64_MAX : hole.time;
	hole.pid = -1;
	hole.tid = ring->tid;
	hole.cpu = ring->cpu;
	hole.loss = CS_ETM_LOSS_NONE;
	hole.wrapped = false;
	hole.overwritten = true;
	return plan_fragment(&hole, plan);
}

static int plan_buffers(struct ring *ring, bool raw, fragment_array *plan)
{
	int err = 0;

	for (; ring->nr_planned < ring->buffers.nr && !err; ring->nr_planned++) {
		const struct buffer *buffer = &ring->buffers.items[ring->nr_planned];
		struct fragment fragment = { .ring = ring,
					     .offset = buffer->offset,
					     .size = buffer->size,
					     .time = UINT64_MAX,
					     .serial = ring->rings->nr_fragments +
						       buffer->file_offset,
					     .pid = -1,
					     .tid = ring->tid,
					     .cpu = ring->cpu,
					     .framing = raw ? FRAMING_NONE : FRAMING_MEMORY,
					     .overwritten = true };

		err = plan_fragment(&fragment, plan);
	}
	return err;
}

/* The index of the first fragment whose bytes may still come, or the number of fragments. */
static size_t count_complete(const struct ring *ring)
{
	uint64_t held = ring->buffers.nr ? buffer__end(array__last(&ring->buffers)) : 0;
	size_t nr;

	for (nr = ring->nr_planned; nr < ring->fragments.nr; nr++) {
		const struct fragment *fragment = &ring->fragments.items[nr];

		if (fragment->size && fragment->offset + fragment->size > held)
			break;
	}
	return nr;
}

const struct fragment *ring__first_incomplete(struct ring *ring)
{
	size_t index;

	ring__sort(ring);
	index = count_complete(ring);
	return index < ring->fragments.nr ? &ring->fragments.items[index] : NULL;
}

static int plan_fragments(struct ring *ring, bool last, fragment_array *plan)
{
	size_t end = last ? ring->fragments.nr : count_complete(ring);
	int err = 0;

	for (; ring->nr_planned < end && !err; ring->nr_planned++) {
		const struct fragment *fragment = &ring->fragments.items[ring->nr_planned];

		err = plan_unnamed(ring, ring->nr_planned, plan) ?: plan_fragment(fragment, plan);
	}
	return err || !last ? err : plan_unnamed(ring, ring->fragments.nr, plan);
}

int ring__plan(struct ring *ring, bool last, bool raw, fragment_array *plan)
{
	if (ring->fragments.nr)
		return plan_fragments(ring, last, plan);
	return last ? plan_buffers(ring, raw, plan) : 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/fragment.h"

#include <unistd.h>

#include "cs-etm-decoder/port.h"

#define PERF_PADDING 7 /* zeros at most, after a buffer */

struct ring *rings__find(const struct rings *rings, int32_t cpu, int32_t tid)
{
	const struct map_entry *entry = map__find(&rings->by_owner, cpu, cpu == -1 ? tid : -1);

	return entry ? entry->pointer : NULL;
}

static struct ring *find_or_add(struct rings *rings, int32_t cpu, int32_t tid)
{
	struct ring *ring = rings__find(rings, cpu, tid);
	struct map_entry *entry;

	if (ring)
		return ring;
	ring = calloc(1, sizeof(*ring));
	if (!ring || array__push(&rings->all, ring)) {
		free(ring);
		return NULL;
	}
	ring->rings = rings;
	ring->cpu = cpu;
	ring->tid = cpu == -1 ? tid : -1;
	entry = map__insert(&rings->by_owner, ring->cpu, ring->tid);
	if (entry)
		entry->pointer = ring;
	return entry ? ring : NULL;
}

int rings__name_event(struct rings *rings, uint64_t id, int32_t cpu, int32_t tid)
{
	struct map_entry *entry = map__insert(&rings->by_event_id, id, 0);

	if (entry)
		entry->value = (uint64_t)(uint32_t)cpu << 32 | (uint32_t)tid;
	return entry ? 0 : -ENOMEM;
}

int32_t rings__cpu_of_event(const struct rings *rings, uint64_t id)
{
	const struct map_entry *entry = map__find(&rings->by_event_id, id, 0);

	return entry ? (int32_t)(entry->value >> 32) : -1;
}

struct ring *rings__of_record(struct rings *rings, uint64_t id, int32_t cpu, int32_t tid)
{
	const struct map_entry *entry = map__find(&rings->by_event_id, id, 0);
	struct ring *ring;

	if (entry)
		return find_or_add(rings, (int32_t)(entry->value >> 32), (int32_t)entry->value);
	ring = rings__find(rings, cpu, tid) ?: rings__find(rings, -1, tid);
	if (!ring && rings->all.nr == 1 && (cpu == -1 || rings->all.items[0]->cpu == -1))
		return rings->all.items[0];
	return ring ?: find_or_add(rings, cpu, tid);
}

static uint64_t buffer__end(const struct buffer *buffer)
{
	return buffer->offset + buffer->size;
}

static int copy_last_buffer(struct ring *ring)
{
	struct buffer *buffer = array__last(&ring->buffers);
	uint8_t *copy = malloc(buffer->size);

	if (!copy) {
		ring->buffers.nr--;
		return -ENOMEM;
	}
	buffer->bytes = memcpy(copy, buffer->bytes, buffer->size);
	ring->rings->copied_bytes += buffer->size;
	ring->largest_copy = max_u64(ring->largest_copy, buffer->size);
	return 0;
}

static void drop_buffer(struct ring *ring, const struct buffer *buffer)
{
	if (!buffer->is_copy)
		return;
	ring->rings->copied_bytes -= buffer->size;
	free((void *)buffer->bytes);
}

int rings__add_buffer(struct rings *rings, int32_t cpu, int32_t tid, const struct buffer *buffer)
{
	struct ring *ring = find_or_add(rings, cpu, tid);

	if (!ring)
		return -ENOMEM;
	if (buffer__end(buffer) <= buffer->offset)
		return 0;
	if (ring->buffers.nr) {
		const struct buffer *last = array__last(&ring->buffers);

		ring->unsorted |=
			buffer->offset <= last->offset || buffer__end(buffer) <= buffer__end(last);
	}
	if (array__push(&ring->buffers, *buffer))
		return -ENOMEM;
	return buffer->is_copy ? copy_last_buffer(ring) : 0;
}

int rings__add_fragment(struct rings *rings, const struct fragment *fragment)
{
	struct fragment numbered = *fragment;

	numbered.serial = rings->nr_fragments++;
	return array__push(&fragment->ring->fragments, numbered);
}

int rings__append(struct rings *rings, const struct fragment *like, const struct buffer *buffer,
		  bool continues)
{
	struct ring *ring = find_or_add(rings, like->cpu, -1);
	struct fragment fragment = *like;
	struct buffer placed = *buffer;

	if (!ring)
		return -ENOMEM;
	if (continues && ring->nr_planned >= ring->fragments.nr)
		return -EINVAL;
	ring__sort(ring);
	placed.offset = ring->buffers.nr ? buffer__end(array__last(&ring->buffers)) : 0;
	if (rings__add_buffer(rings, ring->cpu, -1, &placed))
		return -ENOMEM;
	if (continues) {
		array__last(&ring->fragments)->size += placed.size;
		return 0;
	}
	fragment.ring = ring;
	fragment.offset = placed.offset;
	fragment.size = placed.size;
	return rings__add_fragment(rings, &fragment);
}

static int by_offset(const void *left, const void *right)
{
	const struct buffer *a = left, *b = right;

	return compare_u64(a->offset, b->offset)     ?:
		       compare_u64(b->size, a->size) ?:
						       compare_u64(a->file_offset, b->file_offset);
}

void ring__sort(struct ring *ring)
{
	size_t kept = 0;

	if (!ring->unsorted)
		return;
	ring->unsorted = false;
	array__sort(&ring->buffers, by_offset);
	array_for_each(buffer, &ring->buffers)
		if (!kept || buffer__end(buffer) > buffer__end(&ring->buffers.items[kept - 1]))
			ring->buffers.items[kept++] = *buffer;
		else
			drop_buffer(ring, buffer);
	ring->buffers.nr = kept;
}

/* The first buffer that ends after @offset. Of two that hold it the later is right: perf pads. */
static size_t first_buffer(const struct ring *ring, uint64_t offset)
{
	size_t started = array__count_leading(buffer, &ring->buffers, buffer->offset <= offset);

	return started - (started && buffer__end(&ring->buffers.items[started - 1]) > offset);
}

/* Returns as pread() does. */
static ssize_t buffer__read(const struct buffer *buffer, uint64_t offset, void *bytes, size_t size)
{
	if (!buffer->bytes)
		return pread(buffer->fd, bytes, size, (off_t)(buffer->file_offset + offset));
	memcpy(bytes, buffer->bytes + offset, size);
	return (ssize_t)size;
}

int ring__read(const struct ring *ring, uint64_t offset, void *bytes, size_t size)
{
	while (size) {
		size_t index = first_buffer(ring, offset);
		const struct buffer *buffer;
		uint64_t end;
		ssize_t got;

		if (index == ring->buffers.nr || ring->buffers.items[index].offset > offset)
			return -ENODATA;
		buffer = &ring->buffers.items[index];
		end = buffer__end(buffer);
		if (index + 1 < ring->buffers.nr)
			end = min_u64(end, buffer[1].offset);
		got = buffer__read(buffer, offset - buffer->offset, bytes,
				   min_u64(size, end - offset));
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got ? -errno : -ENODATA;
		bytes = (uint8_t *)bytes + got;
		offset += got;
		size -= got;
	}
	return 0;
}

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
	size_t index = first_buffer(ring, at), planned = plan->nr;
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
		size_t index = first_buffer(ring, *at), size, padding = 0;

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

static int plan_buffers(struct rings *rings, struct ring *ring, bool raw, fragment_array *plan)
{
	int err = 0;

	for (; ring->nr_planned < ring->buffers.nr && !err; ring->nr_planned++) {
		const struct buffer *buffer = &ring->buffers.items[ring->nr_planned];
		struct fragment fragment = { .ring = ring,
					     .offset = buffer->offset,
					     .size = buffer->size,
					     .time = UINT64_MAX,
					     .serial = rings->nr_fragments + buffer->file_offset,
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

int rings__plan(struct rings *rings, bool last, bool raw, fragment_array *plan)
{
	int err = 0;

	array_for_each(ring, &rings->all) {
		ring__sort(*ring);
		if ((*ring)->fragments.nr)
			err = err ?: plan_fragments(*ring, last, plan);
		else if (last)
			err = err ?: plan_buffers(rings, *ring, raw, plan);
	}
	return err;
}

static void ring__release(struct ring *ring)
{
	/* Trace whose record was lost is dated by the fragment before it. */
	size_t nr_fragments = ring->fragments.nr ? max_u64(ring->nr_planned, 1) - 1 : 0, kept = 0;

	array_for_each(buffer, &ring->buffers)
		if (buffer__end(buffer) > ring->needed_from)
			ring->buffers.items[kept++] = *buffer;
		else
			drop_buffer(ring, buffer);
	ring->buffers.nr = kept;
	if (!nr_fragments)
		return;
	ring->nr_planned -= nr_fragments;
	ring->fragments.nr -= nr_fragments;
	memmove(ring->fragments.items, ring->fragments.items + nr_fragments,
		ring->fragments.nr * sizeof(struct fragment));
}

void rings__release(struct rings *rings)
{
	array_for_each(ring, &rings->all)
		ring__release(*ring);
}

void rings__free(struct rings *rings)
{
	array_for_each(ring, &rings->all) {
		array_for_each(buffer, &(*ring)->buffers)
			drop_buffer(*ring, buffer);
		array__free(&(*ring)->buffers);
		array__free(&(*ring)->fragments);
		free(*ring);
	}
	array__free(&rings->all);
	map__free(&rings->by_owner);
	map__free(&rings->by_event_id);
}

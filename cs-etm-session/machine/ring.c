// SPDX-License-Identifier: GPL-2.0
/* The rings and their buffers. fragment.c decides which of their bytes to decode. */
#include <unistd.h>

#include "cs-etm-session/machine/fragment.h"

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
	if (numbered.size)
		rings->newest = numbered;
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

/* Of two that hold it the later is right: perf pads. */
size_t ring__first_buffer(const struct ring *ring, uint64_t offset)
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
		size_t index = ring__first_buffer(ring, offset);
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

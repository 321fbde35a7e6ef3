// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/cursor.h"

#define FEW_STAMPS 3

void cursor__add(struct cursor *cursor, struct batch *batch)
{
	batch->next = NULL;
	if (cursor->oldest)
		cursor->newest->next = batch;
	else
		cursor->oldest = batch;
	cursor->newest = batch;
}

struct batch *cursor__drop(struct cursor *cursor)
{
	struct batch *batch = cursor->oldest;

	cursor->oldest = batch->next;
	/* A reader may yet want the end of its log, but most often never does. */
	if (batch->log.nr) {
		swap(batch, cursor->kept);
		if (batch)
			queue__release(cursor->queue, batch);
	}
	cursor->has_date = false;
	cursor->packet = cursor->entry = cursor->stamp = cursor->count = cursor->stretch_end = 0;
	return batch;
}

static bool ends_stretch(const struct cursor *cursor, const struct packet *packet)
{
	return (packet->type == PACKET_GAP && !packet->gap.continued) ||
	       (packet->type == PACKET_CONTEXT &&
		!context__same_ids(&packet->context, &cursor->queue->context));
}

/* The first packet from @index on that ends the current stretch, or the number of packets. */
static uint32_t find_stretch_end(const struct cursor *cursor, const struct batch *batch,
				 uint32_t index)
{
	while (index < batch->packets.nr && !ends_stretch(cursor, &batch->packets.items[index]))
		index++;
	return index;
}

/* Passes the timestamps that came before the current packet, or before @entry of the log. */
static void pass_stamps(struct cursor *cursor, uint32_t entry)
{
	const struct outline *outline = cursor->queue->outline;
	const struct stamp *stamps = cursor->oldest->stamps.items;
	uint32_t low = cursor->stamp, high = cursor->oldest->stamps.nr;

	if (outline && entry + 1 >= outline->sequence.end)
		low = max_u64(low, outline->stamps);
	/* Most often a few at most are to be passed, or hundreds are. */
	if (low + FEW_STAMPS < high &&
	    !stamp__precedes(&stamps[low + FEW_STAMPS], cursor->packet, entry))
		high = low + FEW_STAMPS;
	for (uint32_t middle = low; low < high; middle = low + (high - low) / 2) {
		if (stamp__precedes(&stamps[middle], cursor->packet, entry))
			low = middle + 1;
		else
			high = middle;
	}
	if (low > cursor->stamp) {
		cursor->passed_ticks = stamps[low - 1].ticks;
		cursor->has_date = false;
	}
	cursor->stamp = low;
}

/*
 * Dates the current packet by the next timestamp of its stretch; failing that by its last; failing
 * that by the next of all. Returns false if that takes another batch.
 */
static bool find_date(struct cursor *cursor, uint64_t *ticks)
{
	const struct batch *batch = cursor->oldest;
	uint32_t stamp = cursor->stamp, stretch_end;
	bool in_stretch = true;

	if (cursor->stretch_end <= cursor->packet)
		cursor->stretch_end = find_stretch_end(cursor, batch, cursor->packet + 1);
	stretch_end = cursor->stretch_end;
	*ticks = cursor->passed_ticks;
	for (uint32_t ahead = 0; ahead < cursor->batches_ahead; ahead++, stamp = 0) {
		if (stamp < batch->stamps.nr) {
			if (!*ticks ||
			    (in_stretch && batch->stamps.items[stamp].packets <= stretch_end))
				*ticks = batch->stamps.items[stamp].ticks;
			break;
		}
		in_stretch &= stretch_end == batch->packets.nr;
		if (!in_stretch && *ticks)
			break;
		batch = batch->next;
		if (!batch)
			return cursor->ended;
		if (in_stretch)
			stretch_end = find_stretch_end(cursor, batch, 0);
	}
	return true;
}

/* Other packets take the date of what they follow. */
static bool needs_date(const struct cursor *cursor, const struct packet *packet)
{
	return packet->type == PACKET_RANGE || packet->type == PACKET_SEQUENCE ||
	       !cursor->queue->ticks;
}

/* Where the first date that a reader needs ends, or else where @rest does. */
static uint32_t end_of_date(struct cursor *cursor, struct sequence rest)
{
	const struct batch *batch = cursor->oldest;
	uint32_t entry = queue__next_dated(cursor->queue, batch, rest);

	if (entry == rest.end)
		return rest.end;
	pass_stamps(cursor, entry);
	if (cursor->stamp == batch->stamps.nr)
		return rest.end;
	return max_u64(min_u64(batch->stamps.items[cursor->stamp].steps, rest.end), entry + 1);
}

/* The cycle count that must be given at once, or else the number of them in the batch. */
static size_t due_count(struct cursor *cursor)
{
	const struct batch *batch = cursor->oldest;
	uint64_t given = batch__cycles_before(batch, cursor->count);
	uint64_t due = queue__cycles_due(cursor->queue);

	if (batch__cycles_before(batch, batch->cycles.nr) - given < due)
		return batch->cycles.nr;
	return array__count_leading(count, &batch->cycles, count->ticks < given + due);
}

static bool has_passed(const struct cursor *cursor, const struct stamp *stamp)
{
	return stamp__precedes(stamp, cursor->packet, cursor->entry);
}

static bool has_cycles_waiting(const struct cursor *cursor)
{
	const stamp_array *cycles = &cursor->oldest->cycles;

	return cursor->count < cycles->nr && has_passed(cursor, &cycles->items[cursor->count]);
}

/* Gives the queue the cycle counts that the cursor has come past. */
static int give_cycles(struct cursor *cursor)
{
	const struct batch *batch = cursor->oldest;
	int err = 0;

	while (!err && has_cycles_waiting(cursor)) {
		uint64_t given = batch__cycles_before(batch, cursor->count);
		const struct stamp *last;

		cursor->count = min_u64(
			due_count(cursor) + 1,
			array__count_leading(count, &batch->cycles, has_passed(cursor, count)));
		last = &batch->cycles.items[cursor->count - 1];
		if (last->ticks == given)
			continue;
		/* A count of none says nothing, whether it comes alone or after others. */
		while (last > batch->cycles.items && last[-1].ticks == last->ticks)
			last--;
		err = queue__take_cycles(
			cursor->queue, last->ticks - given,
			sequence__instructions(batch,
					       (struct sequence){ last->steps, cursor->entry }));
	}
	return err;
}

static inline int pass_cycles(struct cursor *cursor)
{
	return unlikely(has_cycles_waiting(cursor)) ? give_cycles(cursor) : 0;
}

/* Plans how far to go in a sequence. Returns the entry whose date is the move's. */
static uint32_t plan_in_sequence(struct cursor *cursor, uint32_t end)
{
	struct sequence rest = { cursor->entry, end };
	const stamp_array *cycles = &cursor->oldest->cycles;
	size_t due = cycles->nr ? due_count(cursor) : 0;

	if (due < cycles->nr)
		rest.end = min_u64(end, max_u64(cycles->items[due].steps, cursor->entry + 1));
	if (cursor->dated)
		rest.end = end_of_date(cursor, rest);
	rest.end = queue__reach(cursor->queue, cursor->oldest, rest);
	cursor->reach =
		min_u64(queue__next_entry(cursor->queue, cursor->oldest, rest) + 1, rest.end);
	return cursor->reach - 1;
}

enum cursor_state cursor__plan(struct cursor *cursor)
{
	const struct batch *batch = cursor->oldest;
	const struct packet *packet;
	uint32_t entry = cursor->entry;
	uint64_t ticks = 0;

	if (!batch)
		return cursor->ended ? CURSOR_DONE : CURSOR_HUNGRY;
	/* Those at the very start of a batch are a move of their own. */
	if (unlikely(has_cycles_waiting(cursor))) {
		cursor->ticks = cursor->queue->ticks;
		return CURSOR_READY;
	}
	if (cursor->packet == batch->packets.nr) {
		pass_stamps(cursor, UINT32_MAX);
		return CURSOR_SPENT;
	}
	packet = &batch->packets.items[cursor->packet];
	if (packet->type == PACKET_SEQUENCE) {
		cursor->queue->batch = batch;
		cursor->queue->outline = &batch->outlines.items[packet->outline];
		entry = plan_in_sequence(cursor, packet->sequence.end);
	}
	if (cursor->dated) {
		pass_stamps(cursor, entry);
		if (needs_date(cursor, packet)) {
			cursor->has_date =
				(cursor->has_date && cursor->stretch_end > cursor->packet) ||
				find_date(cursor, &cursor->date);
			if (!cursor->has_date)
				return CURSOR_HUNGRY;
			ticks = cursor->date;
		}
	}
	cursor->ticks = ticks ?: cursor->queue->ticks;
	return CURSOR_READY;
}

static int pass_part(struct cursor *cursor, struct sequence passed)
{
	const struct outline *whole = cursor->queue->outline;
	struct outline part;

	if (passed.first == whole->sequence.first && passed.end == whole->sequence.end)
		return queue__pass(cursor->queue, cursor->oldest, whole);
	part = *whole;
	outline__narrow(&part, cursor->oldest, passed);
	return queue__pass(cursor->queue, cursor->oldest, &part);
}

static int move_in_sequence(struct cursor *cursor, uint32_t end)
{
	struct sequence passed = { cursor->entry, cursor->reach };
	int err = 0;

	/* Other queues may have drawn on a count since the move was planned. */
	passed.end = queue__next_entry(cursor->queue, cursor->oldest, passed);
	if (passed.first < passed.end)
		err = pass_part(cursor, passed);
	cursor->entry = passed.end;
	if (!err)
		err = pass_cycles(cursor);
	if (!err && cursor->entry < cursor->reach)
		err = queue__take_entry(cursor->queue, cursor->oldest, cursor->entry++);
	if (cursor->entry == end) {
		cursor->packet++;
		cursor->queue->outline = NULL;
	}
	return err;
}

static int take_packet(struct cursor *cursor, const struct packet *packet)
{
	if (cursor->dated && ends_stretch(cursor, packet)) {
		cursor->passed_ticks = 0;
		cursor->has_date = false;
	}
	cursor->packet++;
	return queue__take(cursor->queue, packet);
}

/* The next packet, if it can join the move that has been made; otherwise NULL. */
static const struct packet *follower(const struct cursor *cursor)
{
	const struct batch *batch = cursor->oldest;
	const struct packet *packet;

	if (cursor->packet == batch->packets.nr)
		return NULL;
	packet = &batch->packets.items[cursor->packet];
	if (packet->type == PACKET_SEQUENCE || (cursor->dated && needs_date(cursor, packet)))
		return NULL;
	return packet;
}

int cursor__move(struct cursor *cursor)
{
	const struct packet *packet;
	int err;

	if (has_cycles_waiting(cursor))
		return give_cycles(cursor);
	packet = &cursor->oldest->packets.items[cursor->packet];
	cursor->queue->ticks = cursor->ticks;
	err = packet->type == PACKET_SEQUENCE ? move_in_sequence(cursor, packet->sequence.end) :
						take_packet(cursor, packet);
	while (!err && !(err = pass_cycles(cursor)) && (packet = follower(cursor))) {
		if (cursor->dated)
			pass_stamps(cursor, cursor->entry);
		err = take_packet(cursor, packet);
	}
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/backlog.h"

/* A CPU that is traced, but nearly idle, hands in its buffer only at the end. */
#define MAX_WAITING_BYTES (32u << 20)
#define MAX_WAITING_BUFFERS 3 /* more, of each ring's largest */

static int by_end(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return compare_u64(a->time, b->time)		 ?:
		       compare_u64(a->serial, b->serial) ?:
							   compare_u64(a->offset, b->offset);
}

static int by_begin(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return compare_u64(a->begin, b->begin) ?: by_end(left, right);
}

/* Timestamps interleave the fragments, so each is opened at its begin. Others go one by one. */
static uint64_t opening_time(const struct machine *machine, const struct fragment *fragment)
{
	return machine->clock.kind == CS_ETM_CLOCK_NONE ? fragment->time : fragment->begin;
}

/* The ring's next fragment, if its record has come but not its bytes. */
static const struct fragment *awaited(const struct ring *ring)
{
	return ring->nr_planned < ring->fragments.nr ? &ring->fragments.items[ring->nr_planned] :
						       NULL;
}

static uint64_t filling_since(const struct records *records, const struct ring *ring)
{
	return sinks__filling_since(&records->sinks, &records->machine->units, ring);
}

uint64_t backlog__find_horizon(const struct records *records, uint64_t known)
{
	const struct machine *machine = records->machine;
	uint64_t first_unknown = UINT64_MAX, limit = MAX_WAITING_BYTES;

	/* It may be the last of all, and the trace's last sample comes straight after that. */
	if (machine->rings.newest.size)
		first_unknown = opening_time(machine, &machine->rings.newest);
	array_for_each(ring, &machine->rings.all) {
		const struct fragment *next = ring__first_incomplete(*ring);

		limit += MAX_WAITING_BUFFERS * (*ring)->largest_copy;
		if (next)
			first_unknown = min_u64(first_unknown, opening_time(machine, next));
		if (machine->clock.kind != CS_ETM_CLOCK_NONE)
			first_unknown = min_u64(first_unknown, filling_since(records, *ring));
	}
	if (machine->rings.copied_bytes > limit)
		return known;
	return min_u64(known, first_unknown - !!first_unknown);
}

int backlog__take(struct backlog *backlog, const struct machine *machine, uint64_t horizon,
		  fragment_array *due)
{
	fragment_array *held = &backlog->held, rest = {};
	size_t nr_due;
	int err = 0;

	array__sort(held, machine->clock.kind == CS_ETM_CLOCK_NONE ? by_end : by_begin);
	nr_due = array__count_leading(fragment, held, opening_time(machine, fragment) <= horizon);
	for (size_t i = nr_due; i < held->nr && !err; i++)
		err = array__push(&rest, held->items[i]);
	if (err) {
		array__free(&rest);
		return err;
	}
	held->nr = nr_due;
	if (backlog->horizon != UINT64_MAX)
		backlog->nr_late += array__count_leading(
			fragment, held, opening_time(machine, fragment) < backlog->horizon);
	backlog->horizon = horizon;
	*due = *held;
	*held = rest;
	return 0;
}

/* Returns the earliest that any of them began. */
static uint64_t keep_bytes(const fragment_array *fragments)
{
	uint64_t earliest = UINT64_MAX;

	array_for_each(fragment, fragments) {
		fragment->ring->needed_from =
			min_u64(fragment->ring->needed_from, fragment->offset);
		earliest = min_u64(earliest, fragment->begin);
	}
	return earliest;
}

void backlog__release(const struct backlog *backlog, const struct records *records,
		      const fragment_array *in_use)
{
	struct machine *machine = records->machine;
	uint64_t earliest = backlog->horizon;

	array_for_each(ring, &machine->rings.all) {
		(*ring)->needed_from = (*ring)->planned_end;
		if (awaited(*ring))
			earliest = min_u64(earliest, awaited(*ring)->begin);
	}
	earliest = min_u64(earliest, min_u64(keep_bytes(&backlog->held), keep_bytes(in_use)));
	rings__release(&machine->rings);
	array_for_each(unit, &machine->units.all) {
		const struct ring *ring = rings__find(&machine->rings, unit->info.cpu, -1);

		turns__forget(&unit->turns,
			      ring ? min_u64(earliest, filling_since(records, ring)) : earliest);
	}
}

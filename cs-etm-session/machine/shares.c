// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/shares.h"

#include "cs-etm-session/machine/restarts.h"

#define IDLE_TID 0

typedef ARRAY(struct share) share_array;

static int add(share_array *shares, uint64_t position, struct turn_span turns, bool guessed)
{
	const struct share *last = shares->nr ? array__last(shares) : NULL;

	if (last && last->turns.first == turns.first && last->turns.end == turns.end)
		return 0;
	return array__push(shares, (struct share){ position, turns, guessed, {} });
}

/* Where sinks have no names, the first turns may have gone into an earlier buffer. */
static bool has_open_start(const struct restarts *found)
{
	return found->lost_start || found->unit->info.sink == UNNAMED_SINK;
}

/* Each restart is a step to the next enabling or, unless it is sure, perhaps none. */
static int share_by_restarts(share_array *shares, const struct restarts *found,
			     struct turn_span all)
{
	const struct turns *turns = &found->unit->turns;
	uint32_t recorded = turns__nr_restarts(turns, all);
	size_t seen = found->all.nr, sure = 0, sure_before = 0;
	bool open_start = has_open_start(found);
	int err = 0;

	array_for_each(restart, &found->all)
		sure += restart->sure;
	if (sure > recorded)
		return add(shares, 0, all, false);
	for (size_t before = 0; before <= seen && !err; before++) {
		const struct restart *restart = before ? &found->all.items[before - 1] : NULL;
		uint64_t first, last;

		sure_before += restart && restart->sure;
		first = sure_before;
		last = recorded - (sure - sure_before);
		/* Otherwise some enablings left no trace, and nothing says which. */
		if (seen >= recorded || open_start)
			first = max_u64(first, recorded - min_u64(recorded, seen - before));
		if (seen >= recorded && !open_start)
			last = min_u64(last, before);
		err = add(shares, restart ? restart->position : 0,
			  turns__of_restarts(turns, all, first, last), false);
	}
	return err;
}

/*
 * A change of thread ends a stretch, and so does every system call. If there are just as many
 * stretches as turns, each turn most likely had one.
 */
static int share_by_stretches(share_array *shares, const struct share *whole, uint64_t end,
			      const struct restarts *found)
{
	const struct turns *turns = &found->unit->turns;
	size_t first = array__count_leading(start, &found->stretches, *start < whole->position);
	size_t nr = array__count_leading(start, &found->stretches, *start < end) - first;
	size_t nr_busy = 0, next = first;
	int err = 0;

	if (!turns__change_thread(turns, whole->turns) || turns__nr_restarts(turns, whole->turns))
		return add(shares, whole->position, whole->turns, false);
	for (uint32_t turn = whole->turns.first; turn < whole->turns.end; turn++)
		nr_busy += turns__get(turns, turn)->tid != IDLE_TID;
	if (nr != nr_busy || found->lost_start)
		return add(shares, whole->position, whole->turns, false);
	for (uint32_t turn = whole->turns.first; turn < whole->turns.end && !err; turn++) {
		if (turns__get(turns, turn)->tid == IDLE_TID)
			continue;
		err = add(shares, next == first ? whole->position : found->stretches.items[next],
			  (struct turn_span){ turn, turn + 1 }, true);
		next++;
	}
	return err;
}

static int divide(share_array *shares, const struct restarts *found, struct turn_span all)
{
	share_array coarse = {};
	int err = share_by_restarts(&coarse, found, all);

	array_for_each(share, &coarse) {
		uint64_t end = share == array__last(&coarse) ? UINT64_MAX : share[1].position;

		err = err ?: share_by_stretches(shares, share, end, found);
	}
	array__free(&coarse);
	return err;
}

/* ITRACE_START comes before the unit joins its sink, which another CPU may empty in between. */
static struct turn_span without_latecomer(const struct units *units, const struct restarts *found,
					  struct turn_span all, const struct fragment *fragment)
{
	const struct turns *turns = &found->unit->turns;
	const struct cpu_turn *last = turns__get(turns, all.end - 1);
	/* With no record of when it ended, that is the likeliest cause of a missing restart. */
	bool may_be_late = units->switches == SWITCHES_TASKS ||
			   (units->switches == SWITCHES_NONE && !has_open_start(found));

	if (may_be_late && found->unit->info.cpu != fragment->cpu && last->enables &&
	    last->until > fragment->time && found->all.nr < turns__nr_restarts(turns, all))
		all.end--;
	return all;
}

/* NULL if memory ran out. It is empty when new. */
static share_array *shares_of(struct shares *shares, const struct fragment *fragment,
			      const struct unit *unit)
{
	struct map_entry *entry =
		map__insert(&shares->by_source,
			    (uint64_t)fragment->ring->cpu << 32 | unit->info.cpu, fragment->offset);

	if (entry && !entry->pointer)
		entry->pointer = calloc(1, sizeof(share_array));
	return entry ? entry->pointer : NULL;
}

/* One reading of the fragment serves all its units. Where it fails, no unit's bytes are divided. */
static int divide_fragment(struct shares *shares, const struct units *units,
			   const struct fragment *fragment, const struct unit *unit)
{
	struct restarts by_id[NR_TRACE_IDS] = {};
	int err = restarts__find(by_id, units, fragment, unit);

	for (unsigned int id = 0; !err && id < NR_TRACE_IDS; id++) {
		const struct restarts *found = &by_id[id];
		struct turn_span all;
		share_array *own;

		if (!found->stretches.nr)
			continue;
		all = units__turns_between(units, found->unit, fragment->begin, fragment->time);
		own = shares_of(shares, fragment, found->unit);
		if (!own)
			err = -ENOMEM;
		else if (!own->nr && all.first < all.end)
			err = divide(own, found, without_latecomer(units, found, all, fragment));
	}
	restarts__free(by_id);
	return err == -ENOMEM ? err : 0;
}

static int list_threads(struct share *share, const struct turns *turns)
{
	struct map listed = {};
	int err = 0;

	for (uint32_t turn = share->turns.end; turn-- > share->turns.first && !err;) {
		struct map_entry *entry = map__insert(&listed, turns__get(turns, turn)->tid, 0);

		if (!entry)
			err = -ENOMEM;
		else if (!entry->value++)
			err = array__push(&share->last_turns, turn);
	}
	map__free(&listed);
	return err;
}

const struct share *shares__find(struct shares *shares, const struct units *units,
				 const struct fragment *fragment, const struct unit *unit,
				 uint64_t position)
{
	share_array *own = shares_of(shares, fragment, unit);
	struct share *share;

	if (!own || (!own->nr && divide_fragment(shares, units, fragment, unit)))
		return NULL;
	if (!own->nr &&
	    add(own, 0, units__turns_between(units, unit, fragment->begin, fragment->time), false))
		return NULL;
	share = &own->items[array__count_leading(each, own, each->position <= position) - 1];
	return share->last_turns.nr || !list_threads(share, &unit->turns) ? share : NULL;
}

void shares__free(struct shares *shares)
{
	map_for_each(entry, &shares->by_source) {
		share_array *own = entry->pointer;

		if (!own)
			continue;
		array_for_each(share, own)
			array__free(&share->last_turns);
		array__free(own);
		free(own);
	}
	map__free(&shares->by_source);
}

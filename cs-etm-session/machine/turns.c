// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/turns.h"

#define count_turns(turn, turns, condition) \
	((turns)->nr_forgotten + array__count_leading(turn, turns, condition))

int turns__begin(struct turns *turns, uint64_t time, int32_t tid, bool enables)
{
	struct cpu_turn turn = { time, UINT64_MAX, tid, enables, enables, 0 }, *last;

	if (!turns->nr)
		return array__push(turns, turn);
	last = array__last(turns);
	turn.since = max_u64(time, last->since);
	/* Both records tell of one turn, in either order. */
	if (last->tid == tid && last->until == UINT64_MAX) {
		if (!enables)
			return 0;
		if (!last->enables) {
			last->since = turn.since;
			last->enables = true;
			last->nr_enablings++;
			return 0;
		}
	}
	if (turns->nr_forgotten + turns->nr >= MAX_TURNS)
		return -EOVERFLOW;
	turn.nr_enablings += last->nr_enablings;
	turn.nr_changes = last->nr_changes + (last->tid != tid);
	return array__push(turns, turn);
}

bool turns__end(struct turns *turns, uint64_t time, int32_t tid)
{
	if (!turns->nr || array__last(turns)->tid != tid || array__last(turns)->until != UINT64_MAX)
		return false;
	array__last(turns)->until = time;
	return true;
}

void turns__forget(struct turns *turns, uint64_t time)
{
	size_t begun = array__count_leading(turn, turns, turn->since < time), nr = begun - !!begun;

	if (nr <= turns->nr / 2)
		return;
	turns->nr -= nr;
	turns->nr_forgotten += nr;
	memmove(turns->items, turns->items + nr, turns->nr * sizeof(*turns->items));
}

/* The first turn by which the unit has been enabled @nr times, or the number of turns. */
static uint32_t find_enabling(const struct turns *turns, uint32_t nr)
{
	return count_turns(turn, turns, turn->nr_enablings < nr);
}

struct turn_span turns__between(const struct turns *turns, uint64_t begin, uint64_t end,
				bool ends_disable)
{
	uint32_t earlier = count_turns(turn, turns, turn->since < begin);
	const struct cpu_turn *running =
		earlier > turns->nr_forgotten ? turns__get(turns, earlier - 1) : NULL;
	struct turn_span span = { find_enabling(turns, (running ? running->nr_enablings : 0) + 1),
				  count_turns(turn, turns, turn->since <= end) };

	if (span.first >= span.end || (running && ends_disable && running->until > begin))
		span.first = min_u64(earlier - !!running, span.end);
	return span;
}

uint32_t turns__at(const struct turns *turns, struct turn_span span, uint64_t time)
{
	uint32_t begun = count_turns(turn, turns, turn->since <= time);

	return min_u64(max_u64(begun, span.first + 1), span.end) - 1;
}

bool turns__change_thread(const struct turns *turns, struct turn_span span)
{
	return turns__get(turns, span.first)->nr_changes !=
	       turns__get(turns, span.end - 1)->nr_changes;
}

uint32_t turns__nr_restarts(const struct turns *turns, struct turn_span span)
{
	return turns__get(turns, span.end - 1)->nr_enablings -
	       turns__get(turns, span.first)->nr_enablings;
}

struct turn_span turns__of_restarts(const struct turns *turns, struct turn_span span,
				    uint32_t first, uint32_t last)
{
	uint32_t before = turns__get(turns, span.first)->nr_enablings;

	return (struct turn_span){ max_u64(span.first, find_enabling(turns, before + first)),
				   min_u64(span.end, find_enabling(turns, before + last + 1)) };
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/sinks.h"

/* NULL if memory ran out. */
static struct filling *shared_filling(struct sinks *sinks, const struct unit *unit)
{
	struct map_entry *entry = map__insert(&sinks->shared, unit->info.sink, 0);

	if (!entry || (!entry->value && array__push(&sinks->fillings, (struct filling){})))
		return NULL;
	entry->value = entry->value ?: sinks->fillings.nr;
	return &sinks->fillings.items[entry->value - 1];
}

void sinks__set_tracing(struct sinks *sinks, struct unit *unit, bool tracing)
{
	sinks->nr_tracing += tracing;
	sinks->nr_tracing -= unit->tracing;
	unit->tracing = tracing;
}

/* Whether what @unit's sink does goes for all the units that are taken to share it. */
static bool speaks_for_all(const struct sinks *sinks, const struct unit *unit)
{
	return unit->info.sink != UNNAMED_SINK || sinks->nr_tracing == unit->tracing;
}

int sinks__enable(struct sinks *sinks, struct ring *ring, struct unit *unit, uint64_t time)
{
	struct filling *shared;

	if (!ring->filling.started)
		ring->filling = (struct filling){ .since = time, .started = true };
	if (!unit)
		return 0;
	shared = shared_filling(sinks, unit);
	if (!shared)
		return -ENOMEM;
	if (!shared->started && speaks_for_all(sinks, unit))
		shared->since = time;
	shared->started = true;
	sinks__set_tracing(sinks, unit, true);
	return 0;
}

int sinks__empty(struct sinks *sinks, struct unit *unit, struct fragment *fragment)
{
	struct ring *ring = fragment->ring;
	uint64_t since = ring->filling.since;

	if (unit && fragment->framing != FRAMING_NONE) {
		struct filling *shared = shared_filling(sinks, unit);

		if (!shared)
			return -ENOMEM;
		since = max_u64(shared->since, ring->emptied);
		if (fragment->size && speaks_for_all(sinks, unit))
			shared->since = fragment->time;
		shared->started &= !fragment->size;
		shared->shared = true;
	}
	if (unit)
		sinks__set_tracing(sinks, unit, false);
	fragment->begin = min_u64(since, fragment->time);
	if (fragment->size) {
		ring->filling = (struct filling){ .since = fragment->time };
		ring->emptied = fragment->time;
	}
	return 0;
}

uint64_t sinks__filling_since(const struct sinks *sinks, const struct units *units,
			      const struct ring *ring)
{
	const struct unit *unit = units__of_cpu(units, ring->cpu);
	const struct map_entry *entry = unit ? map__find(&sinks->shared, unit->info.sink, 0) : NULL;
	const struct filling *filling = &ring->filling;

	if (entry && entry->value && sinks->fillings.items[entry->value - 1].shared)
		filling = &sinks->fillings.items[entry->value - 1];
	/* A buffer that wrapped goes on filling, with no ITRACE_START. */
	if (filling->started || !unit || units->switches != SWITCHES_TASKS || !unit->turns.nr ||
	    array__last(&unit->turns)->until == UINT64_MAX)
		return filling->since;
	return UINT64_MAX;
}

void sinks__free(struct sinks *sinks)
{
	map__free(&sinks->shared);
	array__free(&sinks->fillings);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Places the flips of static keys. The trace is read again, in order, for the excerpts that show the
 * value of a key that varies. A flip lies between the last that shows the old value and the first
 * that shows the new; flips that can be put at one point share an epoch.
 */
#include "cs-etm-session/patches/survey.h"

/* Past these, a source's code stays as it is, and has gaps where that is wrong. */
#define MAX_FLIPS (1u << 20)
#define MAX_EPOCHS_PER_SOURCE 1024
#define MAX_SETTINGS_SIZE (64u << 20)

struct flip {
	uint32_t source;
	struct assumption to;
	/* Excerpts are numbered from 1. A key's first showing in a source has an @after of 0. */
	uint64_t after, by;
	uint64_t earliest, latest; /* timestamps */
};

/* What a source last showed of a key. */
struct showing {
	uint64_t excerpt, ticks;
	bool value;
};

struct flips {
	struct piece_sink sink;
	struct survey *survey;
	ARRAY(struct assumption) shown;
	struct map
		telling; /* by (an excerpt's hash, 0): where its part of @shown starts, and ends */
	ARRAY(struct showing) showings;
	struct map showings_by_key; /* by (source, condition): an index plus 1 */
	ARRAY(struct flip) all;
	uint64_t nr_excerpts;

	uint8_t *values; /* of all conditions, as far as the epochs have got */
	ARRAY(struct epoch) epochs;
};

static int find_telling(struct flips *flips)
{
	const struct evidence *evidence = &flips->survey->machine->patches->evidence;

	map_for_each(clue, &flips->survey->clues) {
		size_t first = flips->shown.nr;
		struct map_entry *entry;

		if (array__reserve(&flips->shown, UINT8_MAX))
			return -ENOMEM;
		flips->shown.nr += evidence__shown_by(evidence, &evidence->clues.items[clue->value],
						      flips->shown.items + first);
		if (flips->shown.nr == first)
			continue;
		entry = map__insert(&flips->telling, clue->a, 0);
		if (!entry)
			return -ENOMEM;
		entry->value = (uint64_t)first << 32 | flips->shown.nr;
	}
	return 0;
}

static int note_showing(struct flips *flips, uint32_t source, struct assumption shown,
			uint64_t context_ticks)
{
	struct map_entry *entry = map__insert(&flips->showings_by_key, source, shown.condition);
	struct showing *last;

	if (!entry || (!entry->value && array__push(&flips->showings, (struct showing){})))
		return -ENOMEM;
	entry->value = entry->value ?: flips->showings.nr;
	last = &flips->showings.items[entry->value - 1];
	if ((!last->excerpt || last->value != shown.value) && flips->all.nr < MAX_FLIPS &&
	    array__push(&flips->all, (struct flip){ source, shown, last->excerpt,
						    flips->nr_excerpts, last->ticks, UINT64_MAX }))
		return -ENOMEM;
	*last = (struct showing){ flips->nr_excerpts, context_ticks, shown.value };
	return 0;
}

static int take_piece(struct piece_sink *sink, uint32_t source, byte_array *bytes)
{
	struct flips *flips = container_of(sink, struct flips, sink);
	const struct surveyed_source *from = &sink->sources->items[source];
	size_t undated = flips->all.nr;
	struct excerpt_reader reader;
	struct excerpt excerpt;
	uint64_t ticks = 0;

	excerpt_reader__init(&reader, &from->config, from->lowest_level, bytes->items, bytes->nr);
	while (excerpt_reader__next(&reader, &excerpt)) {
		const struct map_entry *entry =
			map__find(&flips->telling, excerpt__hash(&excerpt), 0);

		for (; reader.ticks != ticks && undated < flips->all.nr; undated++)
			flips->all.items[undated].latest = reader.ticks;
		ticks = reader.ticks;
		flips->nr_excerpts++;
		for (uint32_t i = entry ? entry->value >> 32 : 0;
		     entry && i < (uint32_t)entry->value; i++)
			if (note_showing(flips, source, flips->shown.items[i],
					 reader.context_ticks))
				return -ENOMEM;
	}
	return 0;
}

static int by_source_and_start(const void *left, const void *right)
{
	const struct flip *a = left, *b = right;

	return compare_u64(a->source, b->source) ?: compare_u64(a->after, b->after);
}

static int add_epoch(struct flips *flips, struct epoch epoch)
{
	struct patches *patches = flips->survey->machine->patches;

	if (flips->epochs.nr &&
	    (flips->epochs.nr == MAX_EPOCHS_PER_SOURCE ||
	     patches->settings.nr * patches->evidence.conditions.nr > MAX_SETTINGS_SIZE))
		return 0;
	/* Epochs are looked up by both timestamps, which damage may have put out of order. */
	if (flips->epochs.nr > 1)
		epoch.earliest = max_u64(epoch.earliest, array__last(&flips->epochs)->earliest);
	array_for_each(earlier, &flips->epochs)
		earlier->latest = min_u64(earlier->latest, epoch.latest);
	return patches__add_setting(patches, flips->values, &epoch.setting) ?:
		       array__push(&flips->epochs, epoch);
}

/* The flip at @index, unless it is past the last of @source. */
static const struct flip *flip_of(const struct flips *flips, uint32_t source, size_t index)
{
	return index < flips->all.nr && flips->all.items[index].source == source ?
		       &flips->all.items[index] :
		       NULL;
}

/* Makes the epochs of @source from its flips, the first of which is at *@next. */
static int schedule_source(struct flips *flips, uint32_t source, size_t *next)
{
	const struct flip *flip;
	int err;

	flips->epochs.nr = 0;
	for (; (flip = flip_of(flips, source, *next)) && !flip->after; ++*next)
		flips->values[flip->to.condition] = flip->to.value;
	err = add_epoch(flips, (struct epoch){});
	while (!err && flip) {
		struct epoch epoch = { .latest = UINT64_MAX };

		for (uint64_t by = UINT64_MAX; flip && flip->after < by;
		     flip = flip_of(flips, source, ++*next)) {
			flips->values[flip->to.condition] = flip->to.value;
			by = min_u64(by, flip->by);
			epoch.earliest = max_u64(epoch.earliest, flip->earliest);
			epoch.latest = min_u64(epoch.latest, flip->latest);
		}
		err = add_epoch(flips, epoch);
	}
	return err   ?:
		       patches__schedule(flips->survey->machine,
					 &flips->sink.sources->items[source].source,
					 flips->epochs.items, flips->epochs.nr);
}

static int schedule_all(struct flips *flips, const fragment_array *plan)
{
	struct evidence *evidence = &flips->survey->machine->patches->evidence;
	size_t next = 0;
	int err = find_telling(flips);

	if (!err && flips->telling.nr)
		err = pieces__read(flips->survey->machine, plan, &flips->sink);
	if (err < 0)
		return err;
	for (size_t i = 0; i < evidence->conditions.nr; i++)
		flips->values[i] = min_u64(evidence->conditions.items[i].verdict, VERDICT_UNCLEAR);
	/* Until a key shows its value, it is taken to have the first that it will show. */
	for (size_t i = flips->all.nr; i--;)
		flips->values[flips->all.items[i].to.condition] = flips->all.items[i].to.value;
	array__sort(&flips->all, by_source_and_start);
	err = 0;
	for (uint32_t source = 0; !err && source < flips->sink.sources->nr; source++)
		err = schedule_source(flips, source, &next);

	/* Trace that comes later starts from here. */
	for (size_t i = 0; i < evidence->conditions.nr; i++) {
		if (flips->values[i] > VERDICT_TRUE || evidence->conditions.items[i].is_assumed)
			continue;
		evidence->conditions.items[i].usual = flips->values[i];
		evidence->conditions.items[i].is_trusted = true;
	}
	return err;
}

int survey__schedule(struct survey *survey, const fragment_array *plan)
{
	struct flips flips = { .sink = { take_piece, &survey->census.sources },
			       .survey = survey,
			       .values = calloc(survey->machine->patches->evidence.conditions.nr,
						1) };
	int err = flips.values ? schedule_all(&flips, plan) : -ENOMEM;

	free(flips.values);
	array__free(&flips.shown);
	map__free(&flips.telling);
	array__free(&flips.showings);
	map__free(&flips.showings_by_key);
	array__free(&flips.all);
	array__free(&flips.epochs);
	return err;
}

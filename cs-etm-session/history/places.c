// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/history/places.h"

/* The longest that a handler takes from the exception to its last sample, in ns. */
#define HANDLER_TIME 1000000

/* Of samples times places, where some samples have no place and so any pair may be the right one. */
#define MAX_PAIRS (1 << 24)

/* A sample could have been taken at a place. A chain is a series of pairs that rise in both. */
struct pair {
	uint32_t sample, place;
	uint32_t rank; /* how many can come before it in a chain */
};

struct alignment {
	struct other_sample *samples;
	const struct place *places;
	size_t nr_samples, nr_places;
	ARRAY(struct pair) pairs; /* by rising sample, and then by falling place */
};

struct stacks *stacks__new(const struct cs_etm_branch *branches, uint32_t nr_branches,
			   const uint64_t *callchain, uint32_t nr_callchain)
{
	size_t branches_size = nr_branches * sizeof(*branches);
	size_t callchain_size = nr_callchain * sizeof(*callchain);
	struct stacks *stacks = malloc(sizeof(*stacks) + branches_size + callchain_size);

	if (!stacks)
		return NULL;
	*stacks = (struct stacks){ nr_branches, nr_callchain, .partial = false };
	if (nr_branches)
		memcpy(stacks->branches, branches, branches_size);
	if (nr_callchain)
		memcpy(stacks->branches + nr_branches, callchain, callchain_size);
	return stacks;
}

static struct stacks *stacks__copy(const struct stacks *stacks)
{
	return stacks__new(stacks->branches, stacks->nr_branches, stacks__callchain(stacks),
			   stacks->nr_callchain);
}

/* Cuts @stacks to the newest entries and the innermost frames that @other has too. */
static void stacks__keep_common(struct stacks *stacks, const struct stacks *other)
{
	const uint64_t *callchain = stacks__callchain(stacks);
	uint32_t branches = 0, frames = 0;

	while (branches < min_u64(stacks->nr_branches, other->nr_branches) &&
	       !memcmp(&stacks->branches[branches], &other->branches[branches],
		       sizeof(*other->branches)))
		branches++;
	while (frames < min_u64(stacks->nr_callchain, other->nr_callchain) &&
	       callchain[frames] == stacks__callchain(other)[frames])
		frames++;
	stacks->partial |= branches < max_u64(stacks->nr_branches, other->nr_branches) ||
			   frames < max_u64(stacks->nr_callchain, other->nr_callchain);
	stacks->nr_branches = branches;
	stacks->nr_callchain = frames;
	memmove(stacks->branches + branches, callchain, frames * sizeof(*callchain));
}

static bool is_of_its_kind(const struct other_sample *sample, const struct place *place)
{
	return !place->is_fault || !sample->needs_interrupt;
}

static bool fits(const struct other_sample *sample, const struct place *place)
{
	return place->stacks && place->ip == sample->ip && is_of_its_kind(sample, place);
}

/* Counters that overflow together share an interrupt. */
static bool can_share(const struct other_sample *first, const struct other_sample *last)
{
	if (last->time - first->time > HANDLER_TIME)
		return false;
	for (const struct other_sample *sample = first + 1; sample <= last; sample++) {
		if (sample->ip != first->ip)
			return false;
		for (const struct other_sample *earlier = first; earlier < sample; earlier++)
			if (earlier->event == sample->event)
				return false;
	}
	return true;
}

static bool is_free_for(const struct place *place, const struct other_sample *sample)
{
	return !place->taker || (!sample->paused && can_share(place->taker, sample));
}

/* The first place that @sample can have, from @start on by @step, of those dated as that one is. */
static struct place *find_at_time(const struct other_sample *sample, struct place *places,
				  size_t nr_places, size_t start, int step)
{
	for (size_t i = start; i < nr_places && places[i].time == places[start].time; i += step)
		if (fits(sample, &places[i]) && is_free_for(&places[i], sample))
			return &places[i];
	return NULL;
}

/* It is the last before the sample, or if its timestamp came late, the first after. */
int place_by_time(struct other_sample *sample, struct place *places, size_t nr_places)
{
	size_t before = nr_places, after = nr_places;
	struct place *found = NULL;

	for (size_t i = 0; i < after; i++)
		if (is_of_its_kind(sample, &places[i]))
			*(places[i].time <= sample->time ? &before : &after) = i;
	if (before < nr_places && sample->time - places[before].time <= HANDLER_TIME)
		found = find_at_time(sample, places, nr_places, before, -1);
	if (!found && after < nr_places && !sample->paused &&
	    places[after].time - sample->time <= STAMP_DELAY)
		found = find_at_time(sample, places, nr_places, after, 1);
	if (!found)
		return 0;
	found->taker = found->taker ?: sample;
	sample->stacks = stacks__copy(found->stacks);
	return sample->stacks ? 0 : -ENOMEM;
}

/*
 * Usually every sample has a place of its own. Each then lies between the one that it gets if all
 * are placed as early as they can be, and the one if as late. False if they cannot all be placed.
 */
static bool alignment__bound(const struct alignment *all, uint32_t *earliest, uint32_t *latest)
{
	size_t place = 0;

	for (size_t i = 0; i < all->nr_samples; i++) {
		if (all->samples[i].paused)
			continue;
		while (place < all->nr_places && !fits(&all->samples[i], &all->places[place]))
			place++;
		if (place == all->nr_places)
			return false;
		earliest[i] = place++;
	}
	place = all->nr_places;
	for (size_t i = all->nr_samples; i--;) {
		if (all->samples[i].paused)
			continue;
		do
			place--;
		while (!fits(&all->samples[i], &all->places[place]));
		latest[i] = place;
	}
	return true;
}

/* Leaves no pairs if there would be too many. */
static int alignment__find_pairs(struct alignment *all)
{
	uint32_t *earliest = calloc(all->nr_samples, 2 * sizeof(*earliest));
	uint32_t *latest = earliest ? earliest + all->nr_samples : NULL;
	bool bounded = earliest && alignment__bound(all, earliest, latest);
	int err = earliest ? 0 : -ENOMEM;
	uint64_t tried = 0;

	for (size_t i = 0; !err && i < all->nr_samples && tried <= MAX_PAIRS; i++) {
		size_t first = bounded ? earliest[i] : 0;
		size_t end = bounded ? latest[i] + 1 : all->nr_places;

		if (all->samples[i].paused)
			continue;
		tried += end - first - 1;
		for (size_t place = end; !err && place-- > first;)
			if (fits(&all->samples[i], &all->places[place]))
				err = array__push(&all->pairs, (struct pair){ i, place, 0 });
	}
	if (tried > MAX_PAIRS)
		all->pairs.nr = 0;
	free(earliest);
	return err;
}

static int by_rank(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;

	return compare_u64(a->rank, b->rank) ?: compare_u64(a->sample, b->sample);
}

/* Keeps the pairs that lie in some longest chain, and sorts them by rank. */
static int alignment__keep_best(struct alignment *all)
{
	/* For each length, the best place for a chain to end at. */
	ARRAY(uint32_t) ends = { calloc(all->nr_places, sizeof(uint32_t)), 0, all->nr_places };
	size_t longest, kept = all->pairs.nr;

	if (!ends.items)
		return -ENOMEM;
	array_for_each(pair, &all->pairs) {
		pair->rank = array__count_leading(end, &ends, *end < pair->place);
		ends.items[pair->rank] = pair->place;
		ends.nr += pair->rank == ends.nr;
	}
	longest = ends.nr;
	ends.nr = 0;
	for (size_t i = all->pairs.nr; i--;) {
		struct pair pair = all->pairs.items[i];
		size_t following = array__count_leading(end, &ends, *end > pair.place);

		ends.items[following] = pair.place;
		ends.nr += following == ends.nr;
		if (pair.rank + 1 + following == longest)
			all->pairs.items[--kept] = pair;
	}
	all->pairs.nr -= kept;
	memmove(all->pairs.items, all->pairs.items + kept, all->pairs.nr * sizeof(struct pair));
	array__sort(&all->pairs, by_rank);
	array__free(&ends);
	return 0;
}

/* Every longest chain has one of these pairs. If they differ in their sample, none is sure. */
static int alignment__give_rank(const struct alignment *all, const struct pair *first,
				const struct pair *last)
{
	if (!can_share(&all->samples[first->sample], &all->samples[last->sample]))
		return 0;
	for (const struct pair *pair = first; pair <= last; pair++) {
		struct other_sample *sample = &all->samples[pair->sample];
		const struct stacks *stacks = all->places[pair->place].stacks;

		if (sample->stacks)
			stacks__keep_common(sample->stacks, stacks);
		else
			sample->stacks = stacks__copy(stacks);
		if (!sample->stacks)
			return -ENOMEM;
	}
	return 0;
}

int place_by_order(struct other_sample *samples, size_t nr_samples, const struct place *places,
		   size_t nr_places)
{
	struct alignment all = { samples, places, nr_samples, nr_places, .pairs = {} };
	int err = nr_samples && nr_places ? alignment__find_pairs(&all) : 0;

	if (!err && all.pairs.nr)
		err = alignment__keep_best(&all);
	for (size_t first = 0, end = 0; !err && first < all.pairs.nr; first = end) {
		const struct pair *pairs = all.pairs.items;

		while (end < all.pairs.nr && pairs[end].rank == pairs[first].rank)
			end++;
		err = alignment__give_rank(&all, &pairs[first], &pairs[end - 1]);
	}
	array__free(&all.pairs);
	return err;
}

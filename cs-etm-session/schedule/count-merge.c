// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread settles a slice of every worker's joints. The results are merged in pairs, and each
 * thread then locates a slice of the whole.
 */
#include "cs-etm-session/schedule/count-merge.h"

#define NO_BINARY UINT32_MAX

struct merger {
	struct workers *workers;
	struct counts *slices; /* in the end the first has all */
	unsigned int nr, apart;
};

static int settle_slice(void *context, struct slice slice)
{
	const struct merger *merger = context;
	struct counts *ours = &merger->slices[slice.index];
	struct worker *each = merger->workers->each;
	int err = 0;

	for (size_t i = 0; i < merger->workers->nr && !err; i++)
		err = counts__add_joints(ours, &each[i].tools.counts, slice);
	slice_for_each(i, slice, merger->workers->nr)
		err = err ?: counts__move_settled(ours, &each[i].tools.counts);
	return err ?: counts__settle(ours);
}

static int merge_pair(void *context, struct slice pair)
{
	const struct merger *merger = context;
	struct counts *first = &merger->slices[(size_t)2 * merger->apart * pair.index];

	return counts__move_settled(first, first + merger->apart);
}

/* Turns @address into an offset, and returns the binary's index. */
static uint32_t locate(const struct machine *machine, uint32_t view, uint64_t *address)
{
	const struct mapping *mapping = spaces__find(&machine->spaces, view, *address, NULL);

	if (!mapping)
		return NO_BINARY;
	*address += mapping->offset - mapping->start;
	return mapping->binary->info.index;
}

static void locate_entries(const struct machine *machine, count_array *entries, struct slice slice)
{
	slice_for_each(i, slice, entries->nr) {
		struct count_key *key = &entries->items[i].key;
		uint32_t from = locate(machine, (uint32_t)key->views, &key->from);
		uint32_t to = locate(machine, key->views >> 32, &key->to);

		*key = count_key(key->from, from, key->to, to);
	}
}

static int locate_slice(void *context, struct slice slice)
{
	const struct merger *merger = context;
	struct worker *each = merger->workers->each;

	locate_entries(each->tools.machine, &merger->slices->runs.entries, slice);
	locate_entries(each->tools.machine, &merger->slices->branches.entries, slice);
	slice_for_each(i, slice, merger->workers->nr)
		counts__free(&each[i].tools.counts);
	return 0;
}

static int merger__run(struct merger *merger)
{
	int err = workers__share(merger->workers, merger->nr, settle_slice, merger);

	for (merger->apart = 1; merger->apart < merger->nr && !err; merger->apart *= 2) {
		unsigned int nr_pairs = (merger->nr + merger->apart - 1) / (2 * merger->apart);

		err = workers__share(merger->workers, nr_pairs, merge_pair, merger);
	}
	return err ?: workers__share(merger->workers, merger->nr, locate_slice, merger);
}

int workers__merge_counts(struct workers *workers, struct tally *rest, struct tally *located)
{
	unsigned int nr = workers->nr_started;
	struct counts *slices = calloc(nr, sizeof(*slices));
	int err;

	if (!slices)
		return -ENOMEM;
	/* A slice that is the whole need not be copied. */
	if (nr == 1)
		swap(*slices, workers->each->tools.counts);
	err = counts__add_tally(slices, rest) ?:
		      merger__run(&(struct merger){ workers, slices, nr, 0 });
	if (!err)
		err = array__absorb(&located->runs, &slices->runs.entries) ?:
			      array__absorb(&located->branches, &slices->branches.entries);
	for (unsigned int i = 0; i < nr; i++)
		counts__free(&slices[i]);
	free(slices);
	return err;
}

static const struct cs_etm_binary *binary_at(const struct binaries *binaries, uint32_t index)
{
	return index == NO_BINARY ? NULL : &binaries->all.items[index]->info;
}

struct cs_etm_count located_count(const struct count_entry *entry, enum cs_etm_count_type type,
				  const struct binaries *binaries)
{
	return (struct cs_etm_count){
		.type = type,
		.flags = type == CS_ETM_COUNT_BRANCH ? entry->detail : 0,
		.from_binary = binary_at(binaries, (uint32_t)entry->key.views),
		.to_binary = binary_at(binaries, entry->key.views >> 32),
		.from = entry->key.from,
		.to = entry->key.to,
		.count = entry->count,
		.instructions = type == CS_ETM_COUNT_RUN ? entry->detail : 0,
	};
}

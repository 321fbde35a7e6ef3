// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread settles a slice of every worker's joints. The results are merged in pairs, and each
 * thread then locates a slice of the whole.
 */
#include "cs-etm-session/schedule/count-merge.h"

#define NO_BINARY UINT32_MAX

struct merger {
	struct work work;
	struct slice slice;
	struct counts counts;
	struct merger *other; /* whose counts it reads next */
	struct workers *workers;
};

static struct merger *merger_of(struct work *work)
{
	return container_of(work, struct merger, work);
}

static int settle_slice(struct work *work, struct worker_tools *tools)
{
	struct merger *merger = merger_of(work);
	int err = 0;

	(void)tools;
	for (unsigned int i = 0; i < merger->workers->nr && !err; i++) {
		struct counts *theirs = &merger->workers->each[i].tools.counts;

		err = counts__add_joints(&merger->counts, theirs, merger->slice);
		if (!err && i % merger->slice.of == merger->slice.index)
			err = counts__move_settled(&merger->counts, theirs);
	}
	return err ?: counts__settle(&merger->counts);
}

static int absorb_other(struct work *work, struct worker_tools *tools)
{
	struct merger *merger = merger_of(work);

	(void)tools;
	return merger->other ? counts__move_settled(&merger->counts, &merger->other->counts) : 0;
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
	for (size_t i = slice__start(slice, entries->nr); i < slice__end(slice, entries->nr); i++) {
		struct count_key *key = &entries->items[i].key;
		uint32_t from = locate(machine, (uint32_t)key->views, &key->from);
		uint32_t to = locate(machine, key->views >> 32, &key->to);

		*key = count_key(key->from, from, key->to, to);
	}
}

static int locate_slice(struct work *work, struct worker_tools *tools)
{
	struct merger *merger = merger_of(work);

	locate_entries(tools->machine, &merger->other->counts.runs.entries, merger->slice);
	locate_entries(tools->machine, &merger->other->counts.branches.entries, merger->slice);
	/* Giving memory back takes time too. */
	for (size_t i = merger->slice.index; i < merger->workers->nr; i += merger->slice.of)
		counts__free(&merger->workers->each[i].tools.counts);
	return 0;
}

/* Has every @stride'th merger do @run. */
static int run_round(struct merger *mergers, size_t stride, work_fn *run)
{
	int err = 0;

	for (size_t i = 0; i < mergers->slice.of; i += stride)
		workers__submit(mergers->workers, &mergers[i].work, run);
	for (size_t i = 0; i < mergers->slice.of; i += stride)
		err = workers__finish(mergers->workers, &mergers[i].work) ?: err;
	return err;
}

static int run_rounds(struct merger *mergers, size_t nr)
{
	int err = run_round(mergers, 1, settle_slice);

	for (size_t apart = 1; apart < nr && !err; apart *= 2) {
		for (size_t i = 0; i < nr; i++)
			mergers[i].other = i + apart < nr ? &mergers[i + apart] : NULL;
		err = run_round(mergers, 2 * apart, absorb_other);
	}
	for (size_t i = 0; i < nr; i++)
		mergers[i].other = mergers;
	return err ?: run_round(mergers, 1, locate_slice);
}

static int move_entries(count_array *to, count_array *from)
{
	if (to->nr)
		return array__append(to, from->items, from->nr);
	swap(*to, *from);
	return 0;
}

int workers__merge_counts(struct workers *workers, struct tally *rest, struct tally *located)
{
	unsigned int nr = workers->nr_started;
	struct merger *mergers = calloc(nr, sizeof(*mergers));
	int err;

	if (!mergers)
		return -ENOMEM;
	for (unsigned int i = 0; i < nr; i++)
		mergers[i] = (struct merger){ .slice = { i, nr }, .workers = workers };
	/* A slice that is the whole need not be copied. */
	if (nr == 1)
		swap(mergers->counts, workers->each->tools.counts);
	err = counts__add_tally(&mergers->counts, rest) ?: run_rounds(mergers, nr);
	if (!err)
		err = move_entries(&located->runs, &mergers->counts.runs.entries) ?:
			      move_entries(&located->branches, &mergers->counts.branches.entries);
	for (unsigned int i = 0; i < nr; i++)
		counts__free(&mergers[i].counts);
	free(mergers);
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

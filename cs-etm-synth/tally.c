// SPDX-License-Identifier: GPL-2.0
/*
 * A step is counted whole, and so is each joint: the way from one step's last taken branch to the
 * next one's first. Only at the end are they broken up into the branches and runs that they hold.
 */
#include "cs-etm-synth/tally.h"

#include "cs-etm-decoder/step-cache.h"

static inline struct tally_entry *probe(const struct tally_table *table, struct tally_key key)
{
	size_t i = hash_pair(key.from ^ key.views << 24 ^ key.views >> 40, key.to) >>
		   (64 - __builtin_ctzll(table->room));

	for (;; i = (i + 1) & (table->room - 1)) {
		struct tally_entry *entry = &table->entries[i];

		if (likely(!((entry->key.from ^ key.from) | (entry->key.to ^ key.to) |
			     (entry->key.views ^ key.views))) ||
		    !entry->detail)
			return entry;
	}
}

static int grow(struct tally_table *table)
{
	struct tally_table bigger = { .nr = table->nr, .room = max_u64(4 * table->room, 1024) };

	bigger.entries = calloc(bigger.room, sizeof(*bigger.entries));
	if (!bigger.entries)
		return -ENOMEM;
	for (size_t i = 0; i < table->room; i++)
		if (table->entries[i].detail)
			*probe(&bigger, table->entries[i].key) = table->entries[i];
	free(table->entries);
	*table = bigger;
	return 0;
}

static inline int add(struct tally_table *table, struct tally_key key, uint32_t detail,
		      uint64_t count)
{
	struct tally_entry *entry;

	if (unlikely(2 * table->nr >= table->room) && grow(table))
		return -ENOMEM;
	entry = probe(table, key);
	if (unlikely(!entry->detail)) {
		*entry = (struct tally_entry){ key, 0, detail };
		table->nr++;
	}
	entry->count += count;
	return 0;
}

int tally_table__add(struct tally_table *table, struct tally_key key, uint32_t detail,
		     uint64_t count)
{
	return add(table, key, detail, count);
}

static void tally_table__free(struct tally_table *table)
{
	free(table->entries);
	*table = (struct tally_table){};
}

/* Counts the branch that ends @source, and the A64 run from its @target to the end of @last. */
static int add_joint(struct tally *tally, const struct range *source, uint64_t target,
		     const struct range *last, uint32_t view, uint64_t count)
{
	struct tally_key branch = tally_key(source->end - 4, view, target, view);
	struct tally_key run = tally_key(target, view, last->end - 4, view);

	if (!(source->flags & CS_ETM_FLAG_INTERRUPT) &&
	    tally_table__add(&tally->branches, branch, source->flags, count))
		return -ENOMEM;
	return tally_table__add(&tally->runs, run, (last->end - target) / 4, count);
}

/* Counts what lies between a step's first and last taken branch. */
static int add_step(struct tally *tally, const struct step *step, uint64_t count)
{
	uint32_t source = step->nr_ranges;

	for (uint32_t i = 0; i < step->nr_ranges; i++) {
		if (!step->ranges[i]->flags)
			continue;
		if (source < i &&
		    add_joint(tally, step->ranges[source], step->ranges[source + 1]->start,
			      step->ranges[i], step->view, count))
			return -ENOMEM;
		source = i;
	}
	return 0;
}

/* Breaks up the steps and joints that @owner has counted, into @tally. */
static int settle(struct tally *tally, struct tally *owner)
{
	int err = 0;

	array_for_each(step, &owner->steps) {
		err = err ?: add_step(tally, *step, (*step)->uses);
		(*step)->uses = 0;
	}
	for (size_t i = 0; i < owner->joints.room && !err; i++) {
		const struct tally_entry *joint = &owner->joints.entries[i];

		/* NOLINTBEGIN(performance-no-int-to-ptr): see add_run() */
		if (joint->detail)
			err = add_joint(tally, (const void *)(uintptr_t)joint->key.from,
					joint->key.to, (const void *)(uintptr_t)joint->key.views,
					joint->detail - 1, joint->count);
		/* NOLINTEND(performance-no-int-to-ptr) */
	}
	owner->steps.nr = 0;
	tally_table__free(&owner->joints);
	step_cache__put(owner->cache);
	owner->cache = NULL;
	return err;
}

static inline int add_run(struct tally *tally, const struct batch *batch, struct run run,
			  bool subtract)
{
	const struct range *source = NULL;
	uint64_t target = 0;

	for (uint32_t i = run.first; i < run.end; i++) {
		struct step *step = (struct step *)batch->log.items[i].step;
		struct tally_key joint;

		target = target == UNKNOWN_ADDRESS ? step->start : target;
		if (!step->first_taken)
			continue;
		joint = (struct tally_key){ (uintptr_t)source, target,
					    (uintptr_t)step->first_taken };
		if (source && subtract) {
			if (add_joint(tally, source, target, step->first_taken, step->view,
				      -1ull) ||
			    add_step(tally, step, -1ull))
				return -ENOMEM;
		} else if (likely(source)) {
			if (add(&tally->joints, joint, step->view + 1, 1) ||
			    (unlikely(!step->uses++) && array__push(&tally->steps, step)))
				return -ENOMEM;
		}
		source = step->last_taken;
		target = step->last_target;
	}
	return 0;
}

int tally__add_batch(struct tally *tally, const struct batch *batch)
{
	if (batch->log.nr && batch->cache != tally->cache) {
		if (settle(tally, tally))
			return -ENOMEM;
		tally->cache = step_cache__get(batch->cache);
	}
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_RUN && add_run(tally, batch, packet->run, false))
			return -ENOMEM;
	return 0;
}

int tally__subtract_batch(struct tally *tally, const struct batch *batch)
{
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_RUN && add_run(tally, batch, packet->run, true))
			return -ENOMEM;
	return 0;
}

static int move_table(struct tally_table *to, struct tally_table *from)
{
	int err = 0;

	for (const struct tally_entry *e = from->entries; e && e < from->entries + from->room; e++)
		if (e->detail && !err)
			err = tally_table__add(to, e->key, e->detail, e->count);
	tally_table__free(from);
	return err;
}

int tally__merge(struct tally *tally, struct tally *other)
{
	int err = settle(tally, other);

	if (err || tally == other)
		return err;
	return move_table(&tally->branches, &other->branches) ?:
		       move_table(&tally->runs, &other->runs);
}

void tally__free(struct tally *tally)
{
	tally_table__free(&tally->branches);
	tally_table__free(&tally->runs);
	tally_table__free(&tally->joints);
	array__free(&tally->steps);
	step_cache__put(tally->cache);
}

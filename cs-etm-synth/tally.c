// SPDX-License-Identifier: GPL-2.0
/*
 * Each step of a run is counted whole, together with its joint: the way from the last taken branch
 * before it to its own first. That is one increment, and reads nothing but the log. Only at the end
 * are steps and joints broken up into the branches and runs that they hold.
 */
#include "cs-etm-synth/tally.h"

#include "cs-etm-decoder/step-cache.h"

/* Steps, by their offsets in the cache's arena. */
struct joint {
	uint32_t source; /* the latest that took a branch */
	uint32_t target; /* the one after that: @step itself, unless some took none */
	uint32_t step;
	uint32_t count; /* 0 in a free entry */
};

#define MAX_STEPS (UINT32_MAX / 2) /* before the joints' counts must be settled */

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

static struct step *step_at(const struct step_cache *cache, uint32_t offset)
{
	return (struct step *)(cache->arena + offset);
}

static int add_steps_joint(struct tally *tally, const struct step_cache *cache, struct joint joint,
			   uint64_t count)
{
	const struct step *source = step_at(cache, joint.source),
			  *step = step_at(cache, joint.step);
	uint64_t target = source->last_target;

	if (target == UNKNOWN_ADDRESS)
		target = step_at(cache, joint.target)->start;
	return add_joint(tally, source->last_taken, target, step->first_taken, step->view, count);
}

/* Breaks up the steps and joints that @owner has counted, into @tally. */
static int settle(struct tally *tally, struct tally *owner)
{
	struct joint *joints = owner->joints;
	size_t nr = 0;
	int err = 0;

	for (size_t i = 0; i < owner->joint_room; i++) {
		joints[nr] = joints[i];
		nr += !!joints[i].count;
	}
	for (size_t i = 0; i < nr; i++)
		step_at(owner->cache, joints[i].step)->uses += joints[i].count;
	for (size_t i = 0; i < nr; i++) {
		struct step *step = step_at(owner->cache, joints[i].step);

		if (step->first_taken && !err)
			err = add_steps_joint(tally, owner->cache, joints[i], joints[i].count) ?:
				      step->uses ? add_step(tally, step, step->uses) :
						   0;
		step->uses = 0;
	}
	free(joints);
	step_cache__put(owner->cache);
	*owner = (struct tally){ .branches = owner->branches, .runs = owner->runs };
	return err;
}

static inline struct joint *find_joint(struct joint *joints, size_t room, struct joint key)
{
	uint64_t hash = ((uint64_t)key.source << 32 | key.step) * 0x9e3779b97f4a7c15ull;

	for (size_t i = hash >> (64 - __builtin_ctzll(room));; i = (i + 1) & (room - 1))
		if (likely(!((joints[i].source ^ key.source) | (joints[i].target ^ key.target) |
			     (joints[i].step ^ key.step))) ||
		    !joints[i].count)
			return &joints[i];
}

/* Keeps the table sparse, because a second probe is a mispredicted branch. */
static int make_room(struct tally *tally)
{
	size_t room = max_u64(4 * tally->joint_room, 4096);
	struct joint *joints;

	if (4 * tally->nr_joints < tally->joint_room)
		return 0;
	joints = calloc(room, sizeof(*joints));
	if (!joints)
		return -ENOMEM;
	for (size_t i = 0; i < tally->joint_room; i++)
		if (tally->joints[i].count)
			*find_joint(joints, room, tally->joints[i]) = tally->joints[i];
	free(tally->joints);
	tally->joints = joints;
	tally->joint_room = room;
	return 0;
}

static int add_run(struct tally *tally, const struct batch *batch, struct run run)
{
	const struct log_entry *entry = batch->log.items + run__find_taken(batch, run, 1);
	const struct log_entry *end = batch->log.items + run.end;
	const char *arena = batch->cache->arena;
	struct joint key = {};
	bool took = true;

	if (make_room(tally))
		return -ENOMEM;
	for (key.step = entry < end ? (const char *)entry->step - arena : 0; ++entry < end;) {
		uint32_t step = (const char *)entry->step - arena;
		struct joint *joint;

		key.source = took ? key.step : key.source;
		key.target = took ? step : key.target;
		key.step = step;
		took = entry->taken != entry[-1].taken;
		joint = find_joint(tally->joints, tally->joint_room, key);
		if (likely(joint->count++))
			continue;
		*joint = (struct joint){ key.source, key.target, key.step, 1 };
		tally->nr_joints++;
		if (make_room(tally))
			return -ENOMEM;
	}
	return 0;
}

int tally__add_batch(struct tally *tally, const struct batch *batch)
{
	if (batch->log.nr && (batch->cache != tally->cache || tally->nr_steps > MAX_STEPS)) {
		if (settle(tally, tally))
			return -ENOMEM;
		tally->cache = step_cache__get(batch->cache);
	}
	tally->nr_steps += batch->log.nr;
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_RUN && add_run(tally, batch, packet->run))
			return -ENOMEM;
	return 0;
}

/* The plain way, which writes to no step, and so suits another thread's batch. */
static int subtract_run(struct tally *tally, const struct batch *batch, struct run run)
{
	const struct range *source = NULL;
	uint64_t target = 0;

	for (uint32_t i = run.first; i < run.end; i++) {
		const struct step *step = batch->log.items[i].step;

		target = target == UNKNOWN_ADDRESS ? step->start : target;
		if (!step->first_taken)
			continue;
		if (source &&
		    (add_joint(tally, source, target, step->first_taken, step->view, -1ull) ||
		     add_step(tally, step, -1ull)))
			return -ENOMEM;
		source = step->last_taken;
		target = step->last_target;
	}
	return 0;
}

int tally__subtract_batch(struct tally *tally, const struct batch *batch)
{
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_RUN && subtract_run(tally, batch, packet->run))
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
	free(tally->joints);
	step_cache__put(tally->cache);
}

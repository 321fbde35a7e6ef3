// SPDX-License-Identifier: GPL-2.0
/*
 * Each step of a sequence is counted whole, together with its joint: the way from the last taken
 * branch before it to its own first. That is one increment, and reads nothing but the log. Only at
 * the end are steps and joints broken up into the branches and runs that they hold.
 */
#include "cs-etm-synth/counts.h"

#include "cs-etm-decoder/step-cache.h"

/* Steps, by their places in the cache's arena. */
struct joint {
	uint32_t source; /* the latest that took a branch; NO_STEP for the first of a sequence */
	uint32_t target; /* the one after that: @step itself, unless some took none */
	uint32_t step;
	uint32_t count;	       /* 0 in a free entry */
	uint32_t instructions; /* from the one taken branch to the other; 0 if @step takes none */
};

#define NO_STEP UINT32_MAX
#define MAX_STEPS (UINT32_MAX / 2)	   /* before the joints' counts must be settled */
#define MERGING_SALT 0x2545f4914f6cdd1eull /* even, so that the multiplier stays odd */

/* A taken branch, where it leads, and the range that ends the straight run from there. */
struct way {
	const struct range *source, *last;
	uint64_t target;
	uint32_t source_view, target_view, last_view;
};

static int add_way(struct counts *counts, const struct way *way, uint32_t instructions,
		   uint64_t count)
{
	const struct range *source = way->source, *last = way->last;
	struct count_key branch = count_key(source->end - source->last_size, way->source_view,
					    way->target, way->target_view);
	struct count_key sequence = count_key(way->target, way->target_view,
					      last->end - last->last_size, way->last_view);

	if (!(source->flags & CS_ETM_FLAG_INTERRUPT) &&
	    count_table__add(&counts->branches, branch, source->flags, count))
		return -ENOMEM;
	return count_table__add(&counts->runs, sequence, instructions, count);
}

/* Counts what lies between a step's first and last taken branch. */
static int add_step(struct counts *counts, const struct step *step, uint64_t count)
{
	uint32_t source = step->nr_ranges, instructions = 0;

	for (uint32_t i = 0; i < step->nr_ranges; i++) {
		instructions += step->ranges[i]->count;
		if (!step->ranges[i]->flags)
			continue;
		if (source < i && add_way(counts,
					  &(struct way){ step->ranges[source], step->ranges[i],
							 step->ranges[source + 1]->start,
							 step->view, step->view, step->view },
					  instructions, count))
			return -ENOMEM;
		source = i;
		instructions = 0;
	}
	return 0;
}

/* The instructions up to the first taken branch of @entry, since the one before, which there is. */
static uint32_t joint_length(const struct batch *batch, uint32_t entry)
{
	const struct step *step = batch__step(batch, entry);
	uint32_t instructions = 0;

	for (uint32_t i = 0; i < step->nr_ranges; i++) {
		instructions += step->ranges[i]->count;
		if (step->ranges[i]->flags)
			break;
	}
	for (;;) {
		step = batch__step(batch, --entry);
		for (uint32_t i = step->nr_ranges; i--; instructions += step->ranges[i]->count)
			if (step->ranges[i]->flags)
				return instructions;
	}
}

static int add_joint(struct counts *counts, const char *arena, struct joint joint, uint64_t count)
{
	const struct step *source = arena__step(arena, joint.source),
			  *step = arena__step(arena, joint.step);
	struct way way = { source->last_taken, step->first_taken, source->last_target,
			   source->view,       source->view,	  step->view };

	if (way.target == UNKNOWN_ADDRESS) {
		way.target = arena__step(arena, joint.target)->start;
		way.target_view = arena__step(arena, joint.target)->view;
	}
	return add_way(counts, &way, joint.instructions, count);
}

static void drop_joints(struct counts *counts)
{
	free(counts->joints);
	step_cache__put(counts->cache);
	*counts = (struct counts){ .branches = counts->branches, .runs = counts->runs };
}

int counts__settle(struct counts *counts)
{
	const char *arena = counts->cache ? counts->cache->store->arena : NULL;
	struct map uses = {};
	int err = 0;

	for (size_t i = 0; i < counts->joint_room && !err; i++) {
		struct joint joint = counts->joints[i];
		const struct step *step = arena__step(arena, joint.step);
		struct map_entry *entry;

		if (!joint.count || !joint.instructions)
			continue;
		if (joint.source != NO_STEP)
			err = add_joint(counts, arena, joint, joint.count);
		if (err || step->nr_ranges == 1)
			continue;
		entry = map__insert(&uses, joint.step, 0);
		if (entry)
			entry->value += joint.count;
		else
			err = -ENOMEM;
	}
	map_for_each(entry, &uses)
		if (!err)
			err = add_step(counts, arena__step(arena, entry->a), entry->value);
	map__free(&uses);
	drop_joints(counts);
	return err;
}

static inline struct joint *find_joint(const struct counts *counts, struct joint key)
{
	uint64_t hash =
		((uint64_t)key.source << 32 | key.step) * (0x9e3779b97f4a7c15ull + counts->salt);
	struct joint *joints = counts->joints;
	size_t room = counts->joint_room;

	for (size_t i = hash >> (64 - __builtin_ctzll(room));; i = (i + 1) & (room - 1))
		if (likely(!((joints[i].source ^ key.source) | (joints[i].target ^ key.target) |
			     (joints[i].step ^ key.step))) ||
		    !joints[i].count)
			return &joints[i];
}

static int grow_joints(struct counts *counts)
{
	size_t old_room = counts->joint_room, room = max_u64(4 * old_room, 4096);
	struct joint *joints = calloc_table(room, sizeof(*joints));

	if (!joints)
		return -ENOMEM;
	swap(counts->joints, joints);
	counts->joint_room = room;
	for (size_t i = 0; i < old_room; i++)
		if (joints[i].count)
			*find_joint(counts, joints[i]) = joints[i];
	free(joints);
	return 0;
}

/* Keeps the table sparse, because a second probe is a mispredicted branch. */
static int make_room(struct counts *counts)
{
	return 4 * counts->nr_joints < counts->joint_room ? 0 : grow_joints(counts);
}

/* Only what lies inside @step counts, so any length will do. */
static int add_first_step(struct counts *counts, uint32_t step)
{
	struct joint first = { NO_STEP, step, step, 1, 1 }, *joint = find_joint(counts, first);

	if (joint->count++)
		return 0;
	*joint = first;
	counts->nr_joints++;
	return make_room(counts);
}

static int add_sequence(struct counts *counts, const struct batch *batch, struct sequence sequence)
{
	const struct log_entry *entry = batch->log.items + sequence__find_taken(batch, sequence, 1);
	const struct log_entry *end = batch->log.items + sequence.end;
	struct joint key = {};
	bool took = true;

	if (entry == end)
		return 0;
	key.step = log_entry__step(entry);
	if (make_room(counts) || add_first_step(counts, key.step))
		return -ENOMEM;
	while (++entry < end) {
		uint32_t step = log_entry__step(entry);
		struct joint *joint;

		key.source = took ? key.step : key.source;
		key.target = took ? step : key.target;
		key.step = step;
		took = entry->taken != entry[-1].taken;
		joint = find_joint(counts, key);
		if (likely(joint->count++))
			continue;
		*joint = (struct joint){ key.source, key.target, key.step, 1,
					 took ? joint_length(batch, entry - batch->log.items) : 0 };
		counts->nr_joints++;
		if (make_room(counts))
			return -ENOMEM;
	}
	return 0;
}

int counts__add_batch(struct counts *counts, const struct batch *batch)
{
	if (batch->log.nr && (batch->cache != counts->cache || counts->nr_steps > MAX_STEPS)) {
		if (counts__settle(counts))
			return -ENOMEM;
		counts->cache = step_cache__get(batch->cache);
	}
	counts->nr_steps += batch->log.nr;
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_SEQUENCE &&
		    add_sequence(counts, batch, packet->sequence))
			return -ENOMEM;
	return 0;
}

int counts__subtract_sequence(struct counts *counts, const struct batch *batch,
			      struct sequence sequence)
{
	uint32_t source = sequence__find_taken(batch, sequence, 1);

	if (source < sequence.end && add_step(counts, batch__step(batch, source), -1ull))
		return -ENOMEM;
	for (uint32_t i = source + 1; i < sequence.end; i++) {
		const struct log_entry *log = batch->log.items;
		struct joint joint = { log_entry__step(&log[source]),
				       log_entry__step(&log[source + 1]), log_entry__step(&log[i]),
				       1, 0 };

		if (log[i].taken == log[i - 1].taken)
			continue;
		joint.instructions = joint_length(batch, i);
		if (add_joint(counts, batch->arena, joint, -1ull) ||
		    add_step(counts, batch__step(batch, i), -1ull))
			return -ENOMEM;
		source = i;
	}
	return 0;
}

int counts__subtract_batch(struct counts *counts, const struct batch *batch)
{
	array_for_each(packet, &batch->packets)
		if (packet->type == PACKET_SEQUENCE &&
		    counts__subtract_sequence(counts, batch, packet->sequence))
			return -ENOMEM;
	return 0;
}

int counts__add_tally(struct counts *counts, struct tally *tally)
{
	int err = count_table__add_all(&counts->branches, &tally->branches) ?:
			  count_table__add_all(&counts->runs, &tally->runs);

	tally->branches.nr = tally->runs.nr = 0;
	return err;
}

/* Much quicker than settling them, which then need be done only once for all threads. */
int counts__add_joints(struct counts *counts, const struct counts *other, struct slice slice)
{
	if (!other->nr_joints)
		return 0;
	if (!counts->cache || counts->cache->store != other->cache->store ||
	    counts->nr_steps + other->nr_steps > UINT32_MAX) {
		if (counts__settle(counts))
			return -ENOMEM;
		counts->cache = step_cache__get(other->cache);
		/* They come in the order of their hashes, and with the same would all pile up in one place. */
		counts->salt = MERGING_SALT;
	}
	counts->nr_steps += other->nr_steps;
	slice_for_each(i, slice, other->joint_room) {
		struct joint from = other->joints[i], *to;

		if (!from.count || !from.instructions)
			continue;
		if (make_room(counts))
			return -ENOMEM;
		to = find_joint(counts, from);
		counts->nr_joints += !to->count;
		from.count += to->count;
		*to = from;
	}
	return 0;
}

int counts__move_settled(struct counts *counts, struct counts *other)
{
	return count_table__move(&counts->branches, &other->branches) ?:
		       count_table__move(&counts->runs, &other->runs);
}

void tally__free(struct tally *tally)
{
	array__free(&tally->branches);
	array__free(&tally->runs);
}

void counts__free(struct counts *counts)
{
	drop_joints(counts);
	count_table__free(&counts->branches);
	count_table__free(&counts->runs);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/step-cache.h"

#include "cs-etm-decoder/etm4.h"

#define MAX_STEP_RANGES (STEP_PACKETS * 24)
#define MAX_DISTANCE BIT(30) /* from the start of a step to where it leads */
#define PLAIN_RETURN (CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_RETURN)

/* In a block's tag, so that it is not 0. */
#define NO_PACKETS BIT(TAG_PACKETS_SHIFT)

/* Why a walk cannot take an atom, besides an error. */
#define NEEDS_CLOSER_LOOK 1
#define NEEDS_VIEW 2

_Static_assert(sizeof(struct step_calls) <= STEP_UNIT, "it has one unit in front of its step");

static struct step_cache *new_cache(struct step_store *store, bool may_use_reserve)
{
	struct step_cache *cache = store ? calloc(1, sizeof(*cache)) : NULL;

	if (!cache) {
		step_store__put(store);
		return NULL;
	}
	cache->store = store;
	cache->may_use_reserve = may_use_reserve;
	atomic_init(&cache->references, 1);
	for (int kind = 0; kind < NR_TABLES; kind++)
		step_store__update_table(store, kind, &cache->tables[kind]);
	return cache;
}

struct step_cache *step_cache__new(void)
{
	return new_cache(step_store__new(), true);
}

struct step_cache *step_cache__join(struct step_pool *pool, bool may_use_reserve)
{
	return new_cache(step_pool__get(pool), may_use_reserve);
}

void step_cache__put(struct step_cache *cache)
{
	if (!cache || atomic_fetch_sub(&cache->references, 1) != 1)
		return;
	for (int kind = 0; kind < NR_TABLES; kind++)
		step_store__drop_table(cache->store, cache->tables[kind]);
	step_store__put(cache->store);
	free(cache);
}

/* Zeroed. NULL if the store has no room. */
static void *allocate(struct step_cache *cache, size_t size)
{
	size = (size + STEP_UNIT - 1) / STEP_UNIT * STEP_UNIT;
	if (size > cache->chunk_left) {
		cache->chunk = step_store__take_chunk(cache->store, cache->may_use_reserve);
		cache->chunk_left = cache->chunk ? STORE_CHUNK_SIZE : 0;
		if (!cache->chunk)
			return NULL;
	}
	cache->chunk += size;
	cache->chunk_left -= size;
	return cache->chunk - size;
}

static uint32_t units_to(const struct step_cache *cache, const void *object)
{
	return ((const char *)object - cache->store->arena) / STEP_UNIT;
}

/* Another thread may have added the slot to a newer table. */
static const struct slot *look_up(struct step_cache *cache, enum table_kind kind, uint64_t location,
				  uint64_t tag)
{
	step_store__update_table(cache->store, kind, &cache->tables[kind]);
	return slots__find(cache->tables[kind]->slots, cache->tables[kind]->shift, location, tag);
}

static int new_placement(struct step_cache *cache, struct code_source *source, uint32_t view,
			 uint64_t location, struct placement *placement)
{
	struct code_segment segment = { .end = UINT64_MAX };
	struct segment_home home;

	if (source->segment)
		source->segment(source, view, location__address(location), &segment);
	*placement = placement__of_view(view);
	if (segment.file && segment.end <= MAX_BIAS) {
		if (step_store__home(cache->store, &segment, view, &home))
			return -ENOMEM;
		placement->bias = segment.start - home.start;
		placement->entry.where = log_entry__where(0, placement->bias);
		placement->tag = home.id | TAG_SEGMENT;
		placement->home_view = home.view;
	}
	placement->start = segment.start;
	placement->size = segment.end - segment.start;
	return 0;
}

int step_cache__place(struct step_cache *cache, struct code_key *key, uint32_t view,
		      uint64_t location)
{
	uint8_t *hint = &cache->hints[page_hint__index(view, location)];
	unsigned int nr = min_u64(cache->nr_placed, NR_PLACEMENTS);

	for (unsigned int age = 1; !placement__holds(&cache->placements[*hint], view, location);
	     age++) {
		if (age > nr) {
			*hint = cache->nr_placed++ % NR_PLACEMENTS;
			if (new_placement(cache, key->source, view, location,
					  &cache->placements[*hint]))
				return -ENOMEM;
			break;
		}
		*hint = (cache->nr_placed - age) % NR_PLACEMENTS;
	}
	key->placement = cache->placements[*hint];
	return 0;
}

int step_cache__scan(struct step_cache *cache, const struct code_key *key, uint64_t location,
		     uint64_t stop, struct scan *scan)
{
	scanner__aim(&cache->scanner, key->source, key->placement.view, key->waits_are_traced);
	return scanner__scan(&cache->scanner, location, stop, scan);
}

/* Whether what was scanned could be different in another view of the segment. */
static bool leaves(const struct placement *placement, const struct scan *scan, int loss)
{
	if (scan->range.end - placement->start >= placement->size)
		return true;
	/* Unless it is the file's, a loss may be that of an instruction's second half. */
	if (loss)
		return scan->range.end + 2 - placement->start >= placement->size;
	return scan->target != UNKNOWN_LOCATION &&
	       scan->target - placement->start >= placement->size;
}

static int scan_block(struct step_cache *cache, const struct code_key *key, uint64_t location,
		      struct block *block)
{
	const struct placement *placement = &key->placement;
	bool shared = placement->tag & TAG_SEGMENT;
	uint64_t bias = placement->bias;
	struct scan scan;
	int loss =
		step_cache__scan(cache, key, location + bias,
				 shared ? placement->start + placement->size : UINT64_MAX, &scan);

	if (loss < 0)
		return loss;
	block->loss = loss;
	block->leaves = shared && leaves(placement, &scan, loss);
	block->unconditional = scan.unconditional;
	block->after[0] = block->after[1] = location__make(scan.range.end, scan.range.isa) - bias;
	if (scan.range.flags)
		block->after[1] =
			scan.target == UNKNOWN_LOCATION ? UNKNOWN_LOCATION : scan.target - bias;
	block->ranges[0] = block->ranges[1] = range__biased(&scan.range, -bias);
	block->ranges[0].flags = 0;
	return 0;
}

int step_cache__block(struct step_cache *cache, const struct code_key *key, uint64_t location,
		      struct block **block)
{
	uint64_t tag = key->placement.tag | (key->waits_are_traced ? TAG_WAITS : 0) | NO_PACKETS;
	const struct slot *slot = look_up(cache, BLOCK_TABLE, location, tag);
	struct block scanned = {};
	int err;

	if (slot) {
		*block = (struct block *)(cache->store->arena +
					  log_entry__step(&slot->entry) * STEP_UNIT);
		return 0;
	}
	err = scan_block(cache, key, location, &scanned);
	if (err)
		return err;
	/* New code mostly leads to more, whose slots are in no cache of the CPU. */
	slot_table__prefetch(cache->tables[BLOCK_TABLE], scanned.after[0], tag);
	slot_table__prefetch(cache->tables[BLOCK_TABLE], scanned.after[1], tag);
	*block = allocate(cache, sizeof(scanned));
	if (!*block)
		return -ENOSPC;
	memcpy(*block, &scanned, sizeof(scanned));
	return step_store__insert(cache->store, BLOCK_TABLE,
				  &(struct slot){ .location = location,
						  .tag = tag,
						  .entry.where = units_to(cache, *block) },
				  &cache->tables[BLOCK_TABLE]);
}

static bool ends_leg(const struct range *range)
{
	return range->flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN);
}

static uint32_t count_legs(const struct range *const *ranges, uint32_t nr_ranges)
{
	uint32_t inner = 0;

	for (uint32_t i = 0; i + 1 < nr_ranges; i++)
		inner += ends_leg(ranges[i]);
	return inner ? inner + 1 : 0;
}

static void add_legs(struct step *step)
{
	struct leg *leg = (struct leg *)step__legs(step);

	for (uint32_t i = 0; i < step->nr_ranges; i++) {
		const struct range *range = step->ranges[i];

		if (!leg->nr_ranges++) {
			leg->start = leg->low = range->start;
			leg->first = i;
		}
		leg->end = range->end;
		leg->low = min_u64(leg->low, range->start);
		leg->high = max_u64(leg->high, range->end);
		leg->instructions += range->count;
		leg->calls = range->flags & CS_ETM_FLAG_CALL;
		leg += ends_leg(range);
	}
}

/* With room for @before bytes in front of it. */
static struct step *new_step(struct step_cache *cache, const struct code_key *key, size_t before,
			     const struct range *const *ranges, uint32_t nr_ranges)
{
	uint32_t nr_legs = cache->omits_legs ? 0 : count_legs(ranges, nr_ranges);
	char *memory = allocate(cache, before + sizeof(struct step) + nr_ranges * sizeof(void *) +
					       nr_legs * sizeof(struct leg));
	struct step *step;

	if (!memory)
		return NULL;
	step = (struct step *)(memory + before);
	step->start = step->low = ranges[0]->start;
	step->last = *ranges[nr_ranges - 1];
	step->view = key->placement.home_view;
	step->nr_ranges = nr_ranges;
	step->nr_legs = nr_legs;
	for (uint32_t i = 0; i < nr_ranges; i++) {
		step->ranges[i] = ranges[i];
		step->low = min_u64(step->low, ranges[i]->start);
		step->high = max_u64(step->high, ranges[i]->end);
		if (!ranges[i]->flags)
			continue;
		step->first_taken = step->first_taken ?: ranges[i];
		step->last_taken = ranges[i];
		step->last_target = i + 1 < nr_ranges ? ranges[i + 1]->start : UNKNOWN_ADDRESS;
	}
	if (nr_legs)
		add_legs(step);
	return step;
}

int step_cache__single_step(struct step_cache *cache, const struct code_key *key,
			    struct block *block, bool executed, const struct step **step)
{
	struct step *single = atomic_load_explicit(&block->steps[executed], memory_order_acquire);
	const struct range *range = &block->ranges[executed];

	if (!single) {
		single = new_step(cache, key, 0, &range, 1);
		if (!single)
			return -ENOSPC;
		atomic_store_explicit(&block->steps[executed], single, memory_order_release);
	}
	*step = single;
	return 0;
}

/* Where a walk through a slot's atoms has got to. */
struct walk {
	const struct range *ranges[MAX_STEP_RANGES];
	uint32_t nr_ranges, instructions, taken;
	uint64_t packets, atoms; /* that it has used up, and spent of the next */
	uint64_t location;
	const struct block *last;
	struct block *_Atomic *link; /* where the next block is, or will be, noted; or NULL */
	struct step_calls calls;
};

/* Returns 0, a negative errno, NEEDS_CLOSER_LOOK or NEEDS_VIEW. */
static int walk_atom(struct step_cache *cache, const struct code_key *key, struct walk *walk,
		     bool executed)
{
	struct block *block =
		walk->link ? atomic_load_explicit(walk->link, memory_order_acquire) : NULL;

	if (walk->location == UNKNOWN_LOCATION)
		return NEEDS_CLOSER_LOOK;
	if (!block) {
		int err = step_cache__block(cache, key, walk->location, &block);

		if (err)
			return err;
		if (walk->link)
			atomic_store_explicit(walk->link, block, memory_order_release);
	}
	if (block->leaves)
		return NEEDS_VIEW;
	walk->instructions += block->ranges[0].count;
	if (block->loss || block->ranges[0].count > MAX_LOGGED_BLOCK ||
	    walk->instructions > MAX_STEP_INSTRUCTIONS || (block->unconditional && !executed))
		return NEEDS_CLOSER_LOOK;
	walk->ranges[walk->nr_ranges++] = &block->ranges[executed];
	walk->taken += !!block->ranges[executed].flags;
	walk->location = block->after[executed];
	walk->last = block;
	walk->link = &block->next[executed];
	return 0;
}

/* Follows a call or a return in the last range. Returns whether the step can go on. */
static bool walk_return_stack(struct walk *walk, bool more_atoms)
{
	uint32_t flags = walk->ranges[walk->nr_ranges - 1]->flags;
	struct step_calls *calls = &walk->calls;

	if (flags & CS_ETM_FLAG_CALL) {
		calls->returns[calls->open++] = walk->last->after[0];
		calls->peak = max_u64(calls->peak, calls->open);
	} else if (flags == PLAIN_RETURN && calls->open && more_atoms) {
		walk->location = calls->returns[--calls->open];
		walk->link = NULL;
	}
	return walk->location != UNKNOWN_LOCATION && calls->open < MAX_STEP_CALLS;
}

/* Takes the atoms of a slot's @tag. Returns as walk_atom() does. */
static int walk_slot(struct step_cache *cache, const struct code_key *key, struct walk *walk,
		     uint64_t tag)
{
	uint32_t packets = (tag >> TAG_PACKETS_SHIFT) % BIT(8 * STEP_PACKETS), atoms;
	unsigned int atom = (tag >> TAG_SPENT_SHIFT) & 0x1f;
	unsigned int nr_atoms = etm4__atoms(packets, &atoms);

	do {
		int err = walk_atom(cache, key, walk, (atoms >> atom) & 1);

		if (err)
			return err;
		if (++atom == nr_atoms) {
			packets >>= 8;
			nr_atoms = etm4__atoms(packets, &atoms);
			atom = 0;
			walk->packets++;
		}
	} while ((!(tag & TAG_RETURN_STACK) || walk_return_stack(walk, packets)) && packets);
	walk->atoms = atom;
	return 0;
}

/* What a slot says of a @walk from @location that gave @result: a distance, or an enum slot_end. */
static int64_t distance_of(const struct walk *walk, uint64_t location, int result)
{
	if (result)
		return result == NEEDS_VIEW ? SLOT_LEAVES_SEGMENT : SLOT_NO_STEP;
	if (walk->location == UNKNOWN_LOCATION)
		return SLOT_INDIRECT;
	if (walk->location - location + MAX_DISTANCE >= 2 * MAX_DISTANCE)
		return SLOT_NO_STEP;
	return (int64_t)(walk->location - location);
}

static int fill_slot(struct step_cache *cache, const struct code_key *key, struct slot *slot,
		     uint64_t tag)
{
	struct step *step;
	struct walk walk;
	int result;

	walk.nr_ranges = walk.instructions = walk.taken = walk.packets = 0;
	walk.calls = (struct step_calls){};
	walk.location = slot->location;
	walk.link = NULL;
	result = walk_slot(cache, key, &walk, tag);
	if (result < 0)
		return result;
	slot->entry.where = (uint64_t)distance_of(&walk, slot->location, result)
			    << SLOT_DISTANCE_SHIFT;
	if (slot__distance(slot) < SLOT_INDIRECT)
		return 0;
	step = new_step(cache, key, walk.calls.peak ? STEP_UNIT : 0, walk.ranges, walk.nr_ranges);
	if (!step)
		return -ENOSPC;
	if (walk.calls.peak) {
		((struct step_calls *)step)[-1] = walk.calls;
		slot->entry.where |= SLOT_CALLS;
	}
	slot->entry.where |= units_to(cache, step) | walk.packets << SLOT_PACKETS_SHIFT |
			     walk.atoms << SLOT_ATOMS_SHIFT;
	slot->entry.instructions = walk.instructions;
	slot->entry.taken = walk.taken;
	return 0;
}

int step_cache__load_slot(struct step_cache *cache, const struct code_key *key, uint64_t location,
			  uint64_t tag)
{
	struct slot slot = { .location = location, .tag = tag };

	if (look_up(cache, STEP_TABLE, location, tag))
		return 0;
	return fill_slot(cache, key, &slot, tag) ?:
						   step_store__insert(cache->store, STEP_TABLE, &slot,
								      &cache->tables[STEP_TABLE]);
}

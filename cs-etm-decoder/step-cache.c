// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/step-cache.h"

#include <sys/mman.h>

#include "cs-etm-decoder/etm4.h"

/* Address space, not memory: only what is used is ever touched. */
#define ARENA_SIZE (64u << 20)
#define ARENA_FULL (24u << 20)
#define HUGE_PAGE (2u << 20)
#define FIRST_SLOT_BITS 16
#define MAX_SLOTS_FULL (1u << 18)

#define MAX_STEP_RANGES (STEP_PACKETS * 24)

/* Blocks are in the step table too, under a byte that is no atom packet. */
#define BLOCK_PACKETS 1

/* Lookups land all over, and with small pages most of their time would go to the TLB. */
static void *map_zeros(size_t size, size_t huge_size)
{
	char *memory = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	size_t before = -(uintptr_t)memory % HUGE_PAGE;

	if (memory == MAP_FAILED)
		return NULL;
	if (before)
		munmap(memory, before);
	munmap(memory + before + size, HUGE_PAGE - before);
	madvise(memory + before, huge_size, MADV_HUGEPAGE);
	return memory + before;
}

static struct slot *map_slots(size_t room)
{
	return map_zeros(room * sizeof(struct slot), room * sizeof(struct slot));
}

static size_t slot_room(const struct step_cache *cache)
{
	return BIT(64 - cache->shift);
}

struct step_cache *step_cache__new(void)
{
	struct step_cache *cache = calloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	atomic_init(&cache->references, 1);
	cache->shift = 64 - FIRST_SLOT_BITS;
	cache->slots = map_slots(slot_room(cache));
	/* Past the hot code's first steps it fills slowly, and huge pages would stand half empty. */
	cache->arena = map_zeros(ARENA_SIZE, HUGE_PAGE);
	if (cache->slots && cache->arena)
		return cache;
	step_cache__put(cache);
	return NULL;
}

struct step_cache *step_cache__get(struct step_cache *cache)
{
	atomic_fetch_add_explicit(&cache->references, 1, memory_order_relaxed);
	return cache;
}

void step_cache__put(struct step_cache *cache)
{
	if (!cache || atomic_fetch_sub(&cache->references, 1) != 1)
		return;
	if (cache->slots)
		munmap(cache->slots, slot_room(cache) * sizeof(struct slot));
	if (cache->arena)
		munmap(cache->arena, ARENA_SIZE);
	free(cache);
}

bool step_cache__is_full(const struct step_cache *cache)
{
	return cache->arena_used > ARENA_FULL || cache->nr_slots > MAX_SLOTS_FULL;
}

/* Zeroed, and aligned for pointers. */
static void *allocate(struct step_cache *cache, size_t size)
{
	if (size > ARENA_SIZE - cache->arena_used)
		return NULL;
	cache->arena_used += size;
	return cache->arena + cache->arena_used - size;
}

/* The key's slot, or the free one where it belongs. No tag is 0. */
static struct slot *probe(const struct step_cache *cache, uint64_t location, uint64_t tag)
{
	size_t i = slot__index(location, tag, cache->shift);

	while (cache->slots[i].tag && !slot__is_for(&cache->slots[i], location, tag))
		i = (i + 1) & (slot_room(cache) - 1);
	return &cache->slots[i];
}

static int grow_slots(struct step_cache *cache)
{
	size_t old_room = slot_room(cache);
	struct slot *old = cache->slots, *slots = map_slots(4 * old_room);

	if (!slots)
		return -ENOMEM;
	cache->slots = slots;
	cache->shift -= 2;
	for (size_t i = 0; i < old_room; i++)
		if (old[i].tag)
			*probe(cache, old[i].location, old[i].tag) = old[i];
	munmap(old, old_room * sizeof(*old));
	return 0;
}

/* The free slot for a key that is not in the table, which the caller fills. NULL: no memory. */
static struct slot *claim(struct step_cache *cache, uint64_t location, uint64_t tag)
{
	if (2 * cache->nr_slots >= slot_room(cache) && grow_slots(cache))
		return NULL;
	cache->nr_slots++;
	return probe(cache, location, tag);
}

int step_cache__scan(struct step_cache *cache, const struct code_key *key, uint64_t location,
		     uint64_t stop, struct scan *scan)
{
	scanner__aim(&cache->scanner, key->source, key->view, key->waits_are_traced);
	return scanner__scan(&cache->scanner, location, stop, scan);
}

static void block__init(struct block *block, const struct scan *scan)
{
	block->ranges[0] = block->ranges[1] = scan->range;
	block->ranges[0].flags = 0;
	block->after[0] = location__make(scan->range.end, scan->range.isa);
	block->after[1] = scan->range.flags ? scan->target : block->after[0];
	block->unconditional = scan->unconditional;
}

int step_cache__block(struct step_cache *cache, const struct code_key *key, uint64_t location,
		      struct block **block)
{
	uint64_t tag = code_key__tag(key, BLOCK_PACKETS);
	struct slot *slot = probe(cache, location, tag);
	struct block *scanned;
	struct scan scan;
	int loss;

	if (slot->tag) {
		*block = (struct block *)(cache->arena + slot->step);
		return 0;
	}
	loss = step_cache__scan(cache, key, location, UINT64_MAX, &scan);
	if (loss < 0)
		return loss;
	scanned = allocate(cache, sizeof(*scanned));
	slot = scanned ? claim(cache, location, tag) : NULL;
	if (!slot)
		return -ENOMEM;
	block__init(scanned, &scan);
	scanned->loss = loss;
	*slot = (struct slot){ .location = location,
			       .tag = tag,
			       .step = (char *)scanned - cache->arena };
	*block = scanned;
	return 0;
}

static struct step *new_step(struct step_cache *cache, uint32_t view,
			     const struct range *const *ranges, uint32_t nr_ranges)
{
	struct step *step = allocate(cache, sizeof(*step) + nr_ranges * sizeof(void *));

	if (!step)
		return NULL;
	step->start = step->low = ranges[0]->start;
	step->last = *ranges[nr_ranges - 1];
	step->view = view;
	step->nr_ranges = nr_ranges;
	for (uint32_t i = 0; i < nr_ranges; i++) {
		step->ranges[i] = ranges[i];
		step->low = min_u64(step->low, ranges[i]->start);
		step->high = max_u64(step->high, ranges[i]->end);
		step->inner_calls |= i + 1 < nr_ranges && (ranges[i]->flags & CS_ETM_FLAG_CALL);
		if (!ranges[i]->flags)
			continue;
		step->first_taken = step->first_taken ?: ranges[i];
		step->last_taken = ranges[i];
		step->last_target = i + 1 < nr_ranges ? ranges[i + 1]->start : UNKNOWN_ADDRESS;
	}
	return step;
}

int step_cache__single_step(struct step_cache *cache, const struct code_key *key,
			    struct block *block, bool executed, const struct step **step)
{
	const struct range *range = &block->ranges[executed];

	if (!block->steps[executed])
		block->steps[executed] = new_step(cache, key->view, &range, 1);
	*step = block->steps[executed];
	return *step ? 0 : -ENOMEM;
}

/* Where a walk through a slot's atoms has got to. */
struct walk {
	const struct range *ranges[MAX_STEP_RANGES];
	uint32_t nr_ranges, instructions, taken;
	uint64_t location;
	struct block **link;
};

/* Returns 0, a negative errno, or 1 if the atom needs a closer look. */
static int walk_atom(struct step_cache *cache, const struct code_key *key, struct walk *walk,
		     bool executed)
{
	struct block *block = *walk->link;
	int err;

	if (walk->location == UNKNOWN_LOCATION)
		return 1;
	err = block ? 0 : step_cache__block(cache, key, walk->location, &block);
	if (err)
		return err;
	*walk->link = block;
	walk->instructions += block->ranges[0].count;
	if (block->loss || walk->instructions > MAX_STEP_INSTRUCTIONS ||
	    (block->unconditional && !executed))
		return 1;
	walk->ranges[walk->nr_ranges++] = &block->ranges[executed];
	walk->taken += !!block->ranges[executed].flags;
	walk->location = block->after[executed];
	walk->link = &block->next[executed];
	return 0;
}

/* Fills in where @slot's packets lead, unless something on the way needs a closer look. */
static int fill_slot(struct step_cache *cache, const struct code_key *key, struct slot *slot)
{
	uint32_t ending = slot->tag & ENDS_AT_CALLS ? CS_ETM_FLAG_CALL | CS_ETM_FLAG_INDIRECT : 0;
	uint32_t packets = slot->tag & (BIT(SKIPPED_ATOMS_SHIFT) - 1), flags, atoms;
	unsigned int atom = (slot->tag >> SKIPPED_ATOMS_SHIFT) & 0x1f;
	unsigned int nr_atoms = etm4__atoms(packets, &atoms);
	struct block *first = NULL;
	struct step *step;
	struct walk walk;

	walk.nr_ranges = walk.instructions = walk.taken = 0;
	walk.location = slot->location;
	walk.link = &first;
	do {
		int err = walk_atom(cache, key, &walk, (atoms >> atom) & 1);

		if (err)
			return err < 0 ? err : 0;
		flags = walk.ranges[walk.nr_ranges - 1]->flags;
		if (++atom == nr_atoms) {
			packets >>= 8;
			nr_atoms = etm4__atoms(packets, &atoms);
			atom = 0;
			slot->packets++;
		}
	} while (packets && !(flags & ending));

	step = new_step(cache, key->view, walk.ranges, walk.nr_ranges);
	if (!step)
		return -ENOMEM;
	slot->next = walk.location;
	slot->instructions = walk.instructions;
	slot->taken = walk.taken;
	slot->atoms = atom;
	slot->calls = !!(flags & CS_ETM_FLAG_CALL);
	slot->step = (char *)step - cache->arena;
	return 0;
}

int step_cache__load_slot(struct step_cache *cache, const struct code_key *key, uint64_t location,
			  uint32_t packets)
{
	struct slot wanted = { .location = location, .tag = code_key__tag(key, packets) };
	struct slot *found = probe(cache, location, wanted.tag), *home;

	if (found->tag) {
		wanted = *found;
	} else {
		int err = fill_slot(cache, key, &wanted);

		found = err ? NULL : claim(cache, location, wanted.tag);
		if (!found)
			return err ?: -ENOMEM;
	}
	/* What was wanted last is likely to be wanted next, so it goes where the search starts. */
	home = &cache->slots[slot__index(location, wanted.tag, cache->shift)];
	if (found > home + 1 || found < home) {
		*found = home[1];
		found = home + 1;
	}
	*found = *home;
	*home = wanted;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/step-store.h"

#include <sys/mman.h>

/*
 * Address space, not memory: only what is used is ever touched. A store is full at half its size,
 * and its last quarter is a reserve, which is more than any usual batch needs.
 */
#define FIRST_ARENA_SIZE (256ul << 20)
#define MAX_ARENA_SIZE (STEP_UNIT << STEP_BITS)
#define ARENA_PER_SLOT 384 /* bytes of its size for each slot that a table may have */
#define HUGE_PAGE (2u << 20)

/* A search never wraps round: it runs on into these slots, and the last stays free. */
#define TAIL_SLOTS 128

static const uint8_t first_table_bits[] = { [STEP_TABLE] = 16, [BLOCK_TABLE] = 16 };

/* Lookups land all over, and with small pages most of their time would go to the TLB. */
static void *map_zeros(size_t size)
{
	char *memory = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	size_t before = -(uintptr_t)memory % HUGE_PAGE;

	if (memory == MAP_FAILED)
		return NULL;
	if (before)
		munmap(memory, before);
	munmap(memory + before + size, HUGE_PAGE - before);
	madvise(memory + before, size, MADV_HUGEPAGE);
	return memory + before;
}

static size_t table__room(const struct slot_table *table)
{
	return BIT(64 - table->shift);
}

/* In whole pages of any size. */
static size_t table__size(const struct slot_table *table)
{
	return ((table__room(table) + TAIL_SLOTS) * sizeof(struct slot) + 0xffff) & ~0xffffull;
}

static struct slot_table *table__new(unsigned int bits)
{
	struct slot_table *table = malloc(sizeof(*table));

	if (!table)
		return NULL;
	*table = (struct slot_table){ .shift = 64 - bits, .references = 1 };
	table->slots = map_zeros(table__size(table));
	if (table->slots)
		return table;
	free(table);
	return NULL;
}

static void table__put(struct slot_table *table)
{
	if (!table || --table->references)
		return;
	munmap(table->slots, table__size(table));
	free(table);
}

/* Returns false if there is no room near enough. */
static bool table__add(struct slot_table *table, const struct slot *new)
{
	uint64_t tag = atomic_load_explicit(&new->tag, memory_order_relaxed), found;
	struct slot *slot = table->slots + slot__index(new->location, tag, table->shift);

	for (; (found = atomic_load_explicit(&slot->tag, memory_order_relaxed)); slot++)
		if (found == tag && slot->location == new->location)
			return true;
	if (slot == table->slots + table__room(table) + TAIL_SLOTS - 1)
		return false;
	slot->location = new->location;
	slot->entry = new->entry;
	atomic_store_explicit(&slot->tag, tag, memory_order_release);
	table->nr++;
	return true;
}

/* A slot that finds no room is left out, and will be worked out again. */
static int grow(struct step_store *store, enum table_kind kind)
{
	struct slot_table *old = store->tables[kind], *table = table__new(64 - old->shift + 1);

	if (!table)
		return -ENOMEM;
	for (size_t i = 0; i < table__room(old) + TAIL_SLOTS; i++)
		if (atomic_load_explicit(&old->slots[i].tag, memory_order_relaxed))
			table__add(table, &old->slots[i]);
	store->tables[kind] = table;
	table__put(old);
	return 0;
}

static struct step_store *new_store(size_t size)
{
	struct step_store *store = calloc(1, sizeof(*store));
	bool whole;

	if (!store)
		return NULL;
	atomic_init(&store->references, 1);
	pthread_mutex_init(&store->lock, NULL);
	store->arena = map_zeros(size);
	store->size = size;
	whole = store->arena;
	for (int kind = 0; kind < NR_TABLES; kind++) {
		store->tables[kind] = table__new(first_table_bits[kind]);
		whole = whole && store->tables[kind];
	}
	if (whole)
		return store;
	step_store__put(store);
	return NULL;
}

struct step_store *step_store__new(void)
{
	return new_store(FIRST_ARENA_SIZE);
}

void step_store__put(struct step_store *store)
{
	if (!store || atomic_fetch_sub(&store->references, 1) != 1)
		return;
	for (int kind = 0; kind < NR_TABLES; kind++)
		table__put(store->tables[kind]);
	if (store->arena)
		munmap(store->arena, store->size);
	key_map__free(&store->homes, free);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

static bool is_full(const struct step_store *store, const struct slot_table *table)
{
	return store->used >= store->size / 2 || table->nr >= store->size / ARENA_PER_SLOT;
}

static size_t next_size(struct step_store *store)
{
	const struct slot_table *steps, *blocks;
	bool grows;

	pthread_mutex_lock(&store->lock);
	steps = store->tables[STEP_TABLE];
	blocks = store->tables[BLOCK_TABLE];
	grows = (is_full(store, steps) || is_full(store, blocks)) &&
		2 * store->nr_in_segments > steps->nr + blocks->nr;
	pthread_mutex_unlock(&store->lock);
	return grows ? MAX_ARENA_SIZE : store->size;
}

struct step_store *step_pool__get(struct step_pool *pool)
{
	struct step_store *store;

	pthread_mutex_lock(&pool->lock);
	if (!pool->store || pool->store->retired) {
		size_t size = pool->store ? next_size(pool->store) : FIRST_ARENA_SIZE;

		step_store__put(pool->store);
		/* Under a limit on address space, decoding slowly is better than failing. */
		pool->store = new_store(size) ?: step_store__new();
	}
	store = pool->store;
	if (store)
		store->references++;
	pthread_mutex_unlock(&pool->lock);
	return store;
}

void step_pool__drop_store(struct step_pool *pool)
{
	step_store__put(pool->store);
	pool->store = NULL;
}

void step_pool__exit(struct step_pool *pool)
{
	step_pool__drop_store(pool);
	pthread_mutex_destroy(&pool->lock);
}

char *step_store__take_chunk(struct step_store *store, bool reserve)
{
	size_t used = store->used;

	do {
		if (used >= store->size - (reserve ? 0 : store->size / 4))
			return NULL;
	} while (!atomic_compare_exchange_weak(&store->used, &used, used + STORE_CHUNK_SIZE));
	if (used >= store->size / 2)
		store->retired = true;
	return store->arena + used;
}

/* The lock is held. */
static void update_table(struct step_store *store, enum table_kind kind, struct slot_table **table)
{
	struct slot_table *latest = store->tables[kind];

	latest->references++;
	table__put(*table);
	*table = latest;
}

void step_store__update_table(struct step_store *store, enum table_kind kind,
			      struct slot_table **table)
{
	if (*table == store->tables[kind])
		return;
	pthread_mutex_lock(&store->lock);
	update_table(store, kind, table);
	pthread_mutex_unlock(&store->lock);
}

void step_store__drop_table(struct step_store *store, struct slot_table *table)
{
	pthread_mutex_lock(&store->lock);
	table__put(table);
	pthread_mutex_unlock(&store->lock);
}

/* A second probe is a mispredicted branch, so tables stay sparse. */
static bool is_crowded(const struct slot_table *table)
{
	return 8 * table->nr >= 3 * table__room(table);
}

int step_store__insert(struct step_store *store, enum table_kind kind, const struct slot *slot,
		       struct slot_table **table)
{
	int err = 0;

	pthread_mutex_lock(&store->lock);
	while (!err && (is_crowded(store->tables[kind]) || !table__add(store->tables[kind], slot)))
		err = grow(store, kind);
	update_table(store, kind, table);
	store->nr_in_segments += !!(slot->tag & TAG_SEGMENT);
	if (is_full(store, *table))
		store->retired = true;
	pthread_mutex_unlock(&store->lock);
	return err;
}

int step_store__home(struct step_store *store, const struct code_segment *segment, uint32_t view,
		     struct segment_home *home)
{
	const uint64_t numbers[] = { (uintptr_t)segment->file, segment->offset,
				     segment->end - segment->start };
	char key[sizeof(numbers)];
	struct key_entry *entry;
	int err = -ENOMEM;

	memcpy(key, numbers, sizeof(key));
	*home = (struct segment_home){ segment->start, view, 0 };
	pthread_mutex_lock(&store->lock);
	entry = key_map__insert(&store->homes, key, sizeof(key));
	if (entry && !entry->pointer) {
		home->id = store->nr_homes++;
		entry->pointer = malloc(sizeof(*home));
		if (entry->pointer)
			memcpy(entry->pointer, home, sizeof(*home));
	}
	if (entry && entry->pointer) {
		memcpy(home, entry->pointer, sizeof(*home));
		err = 0;
	}
	pthread_mutex_unlock(&store->lock);
	return err;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory behind the step caches of all threads: an arena, and tables that find things in it.
 * Nothing in it ever changes or goes away, so reading takes no lock. A full store gives way to an
 * empty one, and lives on for as long as batches refer to it. The new one is larger if the old was
 * filled by the code of files, which is likely to run again, and not by that of JITs and kernels.
 */
#ifndef CS_ETM_DECODER_STEP_STORE_H
#define CS_ETM_DECODER_STEP_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "cs-etm-base/map.h"
#include "cs-etm-decoder/code.h"
#include "cs-etm-decoder/step.h"

#define STORE_CHUNK_SIZE (32u << 10)

/* In the tag of a slot that belongs to a segment of a file. */
#define TAG_SEGMENT BIT(62)

enum slot_end {
	SLOT_NO_STEP = INT32_MIN, /* its atoms need a closer look */
	SLOT_LEAVES_SEGMENT,	  /* no step either: it is to be looked up in the view */
	SLOT_INDIRECT,		  /* only an address can tell where the step leads */
};

/* A line of a table. Any thread may read it, once it has seen its tag. */
struct slot {
	uint64_t location;
	_Atomic uint64_t tag; /* 0 in a free slot */
	/*
	 * A step's totals, and in the low bits of @where the step or block. Above those lie the packets
	 * that it uses up and the atoms of the next, whether it calls, and the distance to the location
	 * afterwards or else an enum slot_end.
	 */
	struct log_entry entry;
};

#define SLOT_PACKETS_SHIFT STEP_BITS
#define SLOT_ATOMS_SHIFT (SLOT_PACKETS_SHIFT + 2)
#define SLOT_CALLS BIT(SLOT_ATOMS_SHIFT + 5)
#define SLOT_DISTANCE_SHIFT 32

static inline unsigned int slot__packets(const struct slot *slot)
{
	return (slot->entry.where >> SLOT_PACKETS_SHIFT) & 0x3;
}

static inline unsigned int slot__atoms(const struct slot *slot)
{
	return (slot->entry.where >> SLOT_ATOMS_SHIFT) & 0x1f;
}

static inline int64_t slot__distance(const struct slot *slot)
{
	return (int64_t)slot->entry.where >> SLOT_DISTANCE_SHIFT;
}

/* It grows by being copied, so a thread that holds one may lack the latest slots. */
struct slot_table {
	struct slot *slots;
	unsigned int shift; /* turns a hash into an index */
	unsigned int references;
	size_t nr;
};

enum table_kind {
	STEP_TABLE,
	BLOCK_TABLE,
	NR_TABLES,
};

/* Where a segment's code was first seen. Its blocks and steps have the addresses that it had there. */
struct segment_home {
	uint64_t start;
	uint32_t view, id;
};

struct step_store {
	char *arena;
	size_t size;
	atomic_size_t used;
	atomic_bool retired;
	atomic_uint references;
	pthread_mutex_t lock; /* for changes to what follows */
	struct slot_table *_Atomic tables[NR_TABLES];
	size_t nr_in_segments; /* of their slots */
	struct key_map homes;
	uint32_t nr_homes;
};

/* The store that threads are to use from now on. */
struct step_pool {
	pthread_mutex_t lock;
	struct step_store *store;
};

#define STEP_POOL_INIT ((struct step_pool){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* Both give the caller a reference, or NULL if memory ran out. */
struct step_store *step_store__new(void);
struct step_store *step_pool__get(struct step_pool *pool);
void step_store__put(struct step_store *store);

/* Leaves its store to the caches that have it. No other thread may be using the pool. */
void step_pool__drop_store(struct step_pool *pool);
void step_pool__exit(struct step_pool *pool);

/* Zeroed memory. NULL if the store is too full, which with @reserve is much later. */
char *step_store__take_chunk(struct step_store *store, bool reserve);

/* Trades @table, which may be NULL, for the latest of its kind. */
void step_store__update_table(struct step_store *store, enum table_kind kind,
			      struct slot_table **table);
void step_store__drop_table(struct step_store *store, struct slot_table *table);

/* Adds a copy of @slot, unless its key is there already, and updates @table. 0 or -ENOMEM. */
int step_store__insert(struct step_store *store, enum table_kind kind, const struct slot *slot,
		       struct slot_table **table);

/* The home of @segment, which is in @view if it has none yet. 0 or -ENOMEM. */
int step_store__home(struct step_store *store, const struct code_segment *segment, uint32_t view,
		     struct segment_home *home);

/* Where the search for a key starts. */
static inline size_t slot__index(uint64_t location, uint64_t tag, unsigned int shift)
{
	return ((location + tag) * 0x9e3779b97f4a7c15ull) >> shift;
}

static inline __attribute__((always_inline)) void
slot_table__prefetch(const struct slot_table *table, uint64_t location, uint64_t tag)
{
	__builtin_prefetch(table->slots + slot__index(location, tag, table->shift));
}

/* The key's slot, or NULL. */
static inline __attribute__((always_inline)) const struct slot *
slots__find(const struct slot *slots, unsigned int shift, uint64_t location, uint64_t tag)
{
	const struct slot *slot = slots + slot__index(location, tag, shift);

	for (;; slot++) {
		uint64_t found = atomic_load_explicit(&slot->tag, memory_order_acquire);

		if (likely(found == tag && slot->location == location))
			return slot;
		if (!found)
			return NULL;
	}
}

#endif

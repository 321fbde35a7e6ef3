/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the native engine remembers of the code: blocks, each scanned once, and steps, which say
 * where a few atom packets lead from a location.
 *
 * They belong to a segment of a file, whichever processes map it and wherever they do. They have
 * the addresses of the segment's home, the view in which it was first seen, and any other view adds
 * a bias. Code in no segment, and a block that leads out of its segment, belong to their view.
 *
 * A cache is one thread's way into a store that all share. Batches hold references to it.
 */
#ifndef CS_ETM_DECODER_STEP_CACHE_H
#define CS_ETM_DECODER_STEP_CACHE_H

#include "cs-etm-decoder/scan.h"
#include "cs-etm-decoder/step-store.h"
#include "cs-etm-decoder/step.h"

/* More would take fewer steps, but a loop with random branches would have too many kinds. */
#define STEP_PACKETS 3

/*
 * A slot's tag holds, from the low end: the segment or else the view, atom packets, how many atoms
 * of the first are spent already, and these flags and TAG_SEGMENT.
 */
#define TAG_PACKETS_SHIFT 32
#define TAG_SPENT_SHIFT 56
#define TAG_WAITS BIT(61)
/* A return needs no address. A step follows those of its own calls, and ends at any other. */
#define TAG_RETURN_STACK BIT(63)

#define MAX_STEP_CALLS 3

/* These keep a batch's instruction total within 32 bits. Longer blocks stay out of the log. */
#define MAX_LOGGED_BLOCK 1024
#define MAX_STEP_INSTRUCTIONS (24 * MAX_LOGGED_BLOCK)

#define NR_PLACEMENTS 256
#define PAGE_HINT_BITS 10

/* Instructions up to and with the first that spends an atom. */
struct block {
	struct range ranges[2]; /* for an N and for an E; a count of 0 if nothing can be read */
	uint64_t after[2]; /* the location that each leads to; unknown after an indirect branch */
	struct block *_Atomic next[2]; /* the blocks there, once known */
	struct step *_Atomic steps[2]; /* each range as a step of its own, once needed */
	uint8_t loss;	    /* if set, the code ends before any atom is spent, for this cause */
	bool unconditional; /* a branch that an N cannot be right for */
	bool leaves;	    /* its segment, and so says nothing */
};

/* What a step does to the return stack. It lies just before a step whose slot has SLOT_CALLS. */
struct step_calls {
	uint32_t open; /* calls that have not returned by its end */
	uint32_t peak; /* the most that were open at once */
	uint64_t returns[MAX_STEP_CALLS];
};

/* Whose blocks and steps serve @size addresses of a view, from @start on. */
struct placement {
	uint64_t start, size;
	uint64_t bias; /* from their addresses to the view's */
	uint64_t tag;
	struct log_entry entry; /* has the bias, and nothing else */
	uint32_t view, home_view;
};

struct step_cache {
	struct step_store *store;
	struct slot_table *tables[NR_TABLES];
	bool may_use_reserve; /* otherwise, a store that is all but full gives -ENOSPC */
	bool omits_legs;      /* since no user of the store follows calls */
	char *chunk;	      /* what is left of it */
	size_t chunk_left;
	struct scanner scanner;
	atomic_uint references;
	/* The latest placements, and for each page of a view the one that it is likely to have. */
	unsigned int nr_placed;
	struct placement placements[NR_PLACEMENTS];
	uint8_t hints[BIT(PAGE_HINT_BITS)];
};

/* What blocks depend on besides their location. */
struct code_key {
	struct code_source *source;
	bool waits_are_traced;
	struct placement placement;
};

/* With a store of its own, or with the pool's. NULL if memory ran out. */
struct step_cache *step_cache__new(void);
struct step_cache *step_cache__join(struct step_pool *pool, bool may_use_reserve);
void step_cache__put(struct step_cache *cache);

static inline struct step_cache *step_cache__get(struct step_cache *cache)
{
	atomic_fetch_add_explicit(&cache->references, 1, memory_order_relaxed);
	return cache;
}

/* Whether it is time to join the pool again. A full cache can still take one batch's worth. */
static inline bool step_cache__is_full(const struct step_cache *cache)
{
	return cache->store->retired;
}

/* Makes every cache of its store count as full. */
static inline void step_cache__retire(struct step_cache *cache)
{
	cache->store->retired = true;
}

/* The view's own blocks and steps. They are right for any address, but are shared with no one. */
static inline struct placement placement__of_view(uint32_t view)
{
	return (struct placement){ .tag = view, .view = view, .home_view = view };
}

static inline bool placement__holds(const struct placement *placement, uint32_t view,
				    uint64_t location)
{
	return placement->view == view && location - placement->start < placement->size;
}

static inline size_t page_hint__index(uint32_t view, uint64_t location)
{
	return ((location >> 15) + view * 197) % BIT(PAGE_HINT_BITS);
}

/* All below return 0, or a negative errno: -ENOMEM, -ENOSPC, or the code source's. */

/* Sets the placement of @key to one that holds @location. */
int step_cache__place(struct step_cache *cache, struct code_key *key, uint32_t view,
		      uint64_t location);

/* Here and in a slot, a location is in the addresses of the placement's home. */
int step_cache__block(struct step_cache *cache, const struct code_key *key, uint64_t location,
		      struct block **block);
int step_cache__single_step(struct step_cache *cache, const struct code_key *key,
			    struct block *block, bool executed, const struct step **step);

/* Sees to it that the cache's table has a slot for this key. */
int step_cache__load_slot(struct step_cache *cache, const struct code_key *key, uint64_t location,
			  uint64_t tag);

/* As scanner__scan(), in the view's own addresses. */
int step_cache__scan(struct step_cache *cache, const struct code_key *key, uint64_t location,
		     uint64_t stop, struct scan *scan);

#endif

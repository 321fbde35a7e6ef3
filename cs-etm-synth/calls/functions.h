/* SPDX-License-Identifier: GPL-2.0 */
/* Which function an address lies in, for any thread to ask. */
#ifndef CS_ETM_SYNTH_CALLS_FUNCTIONS_H
#define CS_ETM_SYNTH_CALLS_FUNCTIONS_H

#include <cs-etm/function.h>
#include <pthread.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-decoder/packet.h"

#define FINDER_CACHE_BITS 13

/* From @start up to, but without, @end lies one part of @function. */
struct extent {
	uint64_t start, end;
	struct cs_etm_function *function;
};

struct listed_function {
	struct extent extent; /* in offsets; its function is another's if this is a cold part */
	struct cs_etm_function function;
};

/* Of one binary. Once it is sealed, any thread may use it. */
struct cs_etm_function_list {
	ARRAY(struct listed_function) all;
	struct cs_etm_function unknown;
	pthread_mutex_t lock;
	struct map nameless; /* by offset, under @lock */
};

/* Returns NULL if memory ran out. @binary is NULL for code that is not mapped. */
struct cs_etm_function_list *function_list__new(const struct cs_etm_binary *binary);
void function_list__delete(struct cs_etm_function_list *list);

/* All functions have been added. Returns 0 or -ENOMEM. */
int function_list__seal(struct cs_etm_function_list *list);

/* The addresses from @start up to @end show a binary from @offset on. */
struct mapped_functions {
	uint64_t start, end, offset;
	struct cs_etm_function_list *list;
};

struct found_function {
	struct extent extent;
	struct cs_etm_function *entered; /* what a call to @address begins; NULL until asked for */
	struct cs_etm_function_list *list;
	uint64_t address, offset;
	uint32_t view;
	uint8_t kind; /* of the extent's function */
	bool inside;  /* a named function, and past the start of its part */
} __attribute__((aligned(CACHE_LINE)));

/* One thread's way to the lists. Set @locate, and zero the rest. */
struct function_finder {
	/* Returns 0 or a negative errno. */
	int (*locate)(struct function_finder *finder, uint32_t view, uint64_t address,
		      struct mapped_functions *mapped);
	struct found_function *cache;
	struct mapped_functions last; /* the latest that was located, */
	uint32_t last_view;	      /* in this view */
};

/* Both return 0 or a negative errno. What they find is valid until the next call. */
int function_finder__look_up(struct function_finder *finder, uint32_t view, uint64_t address,
			     struct found_function **found);

static inline size_t function_finder__index(uint32_t view, uint64_t address)
{
	return hash_pair(address, view) >> (64 - FINDER_CACHE_BITS);
}

static inline int function_finder__find(struct function_finder *finder, uint32_t view,
					uint64_t address, struct found_function **found)
{
	if (likely(finder->cache)) {
		*found = &finder->cache[function_finder__index(view, address)];
		if (likely((*found)->address == address && (*found)->view == view &&
			   (*found)->list))
			return 0;
	}
	return function_finder__look_up(finder, view, address, found);
}

/* The function that begins if control enters at what was @found. NULL if memory ran out. */
struct cs_etm_function *found_function__enter(struct found_function *found);

/* Forgets what was found, which mappings that have come since may hide. */
void function_finder__clear(struct function_finder *finder);

static inline bool extent__holds(const struct extent *extent, uint64_t address)
{
	return address - extent->start < extent->end - extent->start;
}

/* Where @range leaves @extent, which holds @address. T32 code is taken to stay, as sizes vary. */
static inline uint64_t extent__exit(const struct extent *extent, const struct range *range,
				    uint64_t address)
{
	if (likely(range->end <= extent->end) || range->isa == CS_ETM_T32)
		return range->end;
	return address + 4 * max_u64((extent->end - min_u64(extent->end, address)) / 4, 1);
}

static inline bool function__is_named(const struct cs_etm_function *function)
{
	return function->kind <= CS_ETM_FUNCTION_STUB;
}

/* Whether an activation that was in @from is still in it when it runs what was @found. */
static inline bool found_function__goes_on(const struct found_function *found,
					   const struct cs_etm_function *from)
{
	const struct cs_etm_function *to = found->extent.function;

	if (likely(found->kind == CS_ETM_FUNCTION_NAMED) || from->binary != to->binary)
		return from == to;
	/* A stub that is not yet bound jumps to the header of the PLT, which has no name. */
	if (found->kind == CS_ETM_FUNCTION_STUB)
		return from == to || (from->kind == CS_ETM_FUNCTION_STUB && !to->name[0]);
	return !function__is_named(from);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays whose items have an address as their first member, and are sorted by it. */
#ifndef CS_ETM_TOOL_SYMBOLS_SORTED_H
#define CS_ETM_TOOL_SYMBOLS_SORTED_H

#include "cs-etm-base/array.h"

/* Counts the items that start at or before @address. */
static inline size_t count_up_to(const void *items, size_t nr, size_t item_size, uint64_t address)
{
	size_t low = 0;

	while (low < nr) {
		size_t middle = low + (nr - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
			low = middle + 1;
		else
			nr = middle;
	}
	return low;
}

#define array__count_up_to(array, address) \
	count_up_to((array)->items, (array)->nr, sizeof(*(array)->items), address)

static inline int compare_starts(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif

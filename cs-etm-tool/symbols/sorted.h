/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays whose items have an address as their first member, and are sorted by it. */
#ifndef CS_ETM_TOOL_SYMBOLS_SORTED_H
#define CS_ETM_TOOL_SYMBOLS_SORTED_H

#include "cs-etm-base/array.h"

/* Counts the items that start at or before @address. */
#define array__count_up_to(array, address) \
	array__count_leading(item_, array, *(const uint64_t *)item_ <= (address))

static inline int compare_starts(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif

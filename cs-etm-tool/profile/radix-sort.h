/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_RADIX_SORT_H
#define CS_ETM_TOOL_RADIX_SORT_H

#include <stddef.h>

/*
 * As qsort(), but several times as fast, for items that start with a uint64_t which @compare orders
 * them by before anything else.
 */
void radix_sort(void *items, size_t nr, size_t size, int (*compare)(const void *, const void *));

#endif

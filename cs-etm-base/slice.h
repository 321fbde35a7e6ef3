/* SPDX-License-Identifier: GPL-2.0 */
/* One of several equal parts. */
#ifndef CS_ETM_BASE_SLICE_H
#define CS_ETM_BASE_SLICE_H

#include <stddef.h>

struct slice {
	unsigned int index, of;
};

static inline size_t slice__start(struct slice slice, size_t whole)
{
	return whole * slice.index / slice.of;
}

static inline size_t slice__end(struct slice slice, size_t whole)
{
	return whole * (slice.index + 1) / slice.of;
}

#define slice_for_each(i, slice, whole)                                                          \
	for (size_t i = slice__start(slice, whole), end_ = slice__end(slice, whole); (i) < end_; \
	     (i)++)

#endif

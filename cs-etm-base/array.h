/* SPDX-License-Identifier: GPL-2.0 */
/* A growing array of any type. A zeroed one is empty; growth moves the items. */
#ifndef CS_ETM_BASE_ARRAY_H
#define CS_ETM_BASE_ARRAY_H

#include "cs-etm-base/base.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t nr, room; \
	}

static inline int array__grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
	size_t bigger = max_u64(max_u64(wanted, 2 * *room), 4);
	void *moved;

	memcpy(&moved, items, sizeof(moved));
	moved = reallocarray(moved, bigger, item_size);
	if (!moved)
		return -ENOMEM;
	memcpy(items, &moved, sizeof(moved));
	*room = bigger;
	return 0;
}

/* Makes room for @more items. Returns 0 or -ENOMEM. */
#define array__reserve(array, more)                                                         \
	(likely((array)->nr + (more) <= (array)->room) ?                                    \
		 0 :                                                                        \
		 array__grow((void *)&(array)->items, &(array)->room, (array)->nr + (more), \
			     sizeof(__typeof__(*(array)->items))))

/* Appends a value. Returns 0 or -ENOMEM. */
#define array__push(array, ...)      \
	(array__reserve(array, 1) ?: \
		 ((array)->items[(array)->nr] = (__VA_ARGS__), (array)->nr += 1, 0))

/* Appends @count values. Returns 0 or -ENOMEM. */
#define array__append(array, values, count)                          \
	({                                                           \
		size_t count_ = (count);                             \
		int failed_ = array__reserve(array, count_);         \
		if (count_ && !failed_) {                            \
			memcpy((array)->items + (array)->nr, values, \
			       count_ * sizeof(*(array)->items));    \
			(array)->nr += count_;                       \
		}                                                    \
		failed_;                                             \
	})

/* Moves all the items of @other, of the same type, to the end, and frees it. Returns 0 or -ENOMEM. */
#define array__absorb(array, other)                                                  \
	({                                                                           \
		int result_ = 0;                                                     \
		if ((array)->nr)                                                     \
			result_ = array__append(array, (other)->items, (other)->nr); \
		else                                                                 \
			swap(*(array), *(other));                                    \
		array__free(other);                                                  \
		result_;                                                             \
	})

#define array__last(array) (&(array)->items[(array)->nr - 1])

#define array__sort(array, compare)                                          \
	((array)->nr ? qsort((void *)(array)->items, (array)->nr,            \
			     sizeof(__typeof__(*(array)->items)), compare) : \
		       (void)0)

/* A binary search: counts the items that meet @condition, which must be those at the front. */
#define array__count_leading(item, array, condition)                  \
	({                                                            \
		size_t low_ = 0, high_ = (array)->nr;                 \
		while (low_ < high_) {                                \
			size_t middle_ = low_ + (high_ - low_) / 2;   \
			__auto_type(item) = &(array)->items[middle_]; \
			if (condition)                                \
				low_ = middle_ + 1;                   \
			else                                          \
				high_ = middle_;                      \
		}                                                     \
		low_;                                                 \
	})

#define array__free(array) \
	(free((void *)(array)->items), (array)->items = NULL, (array)->nr = (array)->room = 0)

/* Declares @item, a pointer to each item in turn. */
#define array_for_each(item, array)                                                               \
	for (__auto_type(item) = (array)->items; (item) && (item) < (array)->items + (array)->nr; \
	     (item)++)

#endif

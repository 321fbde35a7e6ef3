/* SPDX-License-Identifier: GPL-2.0 */
/* Small things that every layer needs. All inline, so that they add no symbol to the library. */
#ifndef CS_ETM_BASE_BASE_H
#define CS_ETM_BASE_BASE_H

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1ull << (n))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define swap(a, b)                          \
	do {                                \
		__auto_type swapped_ = (a); \
		(a) = (b);                  \
		(b) = swapped_;             \
	} while (0)
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define CACHE_LINE 64

/* Zeroed cache lines; @size is a multiple of one. NULL if memory ran out. */
static inline void *zalloc_lines(size_t size)
{
	void *lines = aligned_alloc(CACHE_LINE, size);

	return lines ? memset(lines, 0, size) : NULL;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* For qsort(): -1, 0 or 1. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline uint16_t load_le16(const void *bytes)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return le16toh(value);
}

static inline uint32_t load_le32(const void *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

static inline uint64_t load_le64(const void *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

/* Mixes two words. The high bits of the result are the good ones. */
static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	return (a + b * 0xc2b2ae3d27d4eb4full) * 0x9e3779b97f4a7c15ull;
}

/* Copies a caller's size-led options into @ours. -E2BIG if they use a field that we lack. */
static inline int copy_opts(void *ours, size_t our_size, const void *theirs)
{
	size_t their_size = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	if (their_size < sizeof(size_t))
		return -EINVAL;
	for (size_t i = our_size; i < their_size; i++)
		if (((const uint8_t *)theirs)[i])
			return -E2BIG;
	memcpy(ours, theirs, min_u64(our_size, their_size));
	return 0;
}

/*
 * calloc() for a hash table. Its pages would be read before they are written, which takes a second
 * fault for each, and an interrupt for every other thread.
 */
static inline void *calloc_table(size_t nr, size_t size)
{
	void *table = reallocarray(NULL, nr, size);

	if (table)
		explicit_bzero(table, nr * size);
	return table;
}

#endif

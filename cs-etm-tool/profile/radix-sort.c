// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/radix-sort.h"

#include "cs-etm-base/base.h"

#define DIGIT_BITS 11
#define DIGITS (1u << DIGIT_BITS)
#define FEW_ITEMS 128

static uint64_t key_at(const uint8_t *items, size_t index, size_t size)
{
	uint64_t key;

	memcpy(&key, items + index * size, sizeof(key));
	return key;
}

static void deal(const uint8_t *items, uint8_t *dealt, size_t nr, size_t size, unsigned int shift)
{
	size_t places[DIGITS + 1] = {};

	for (size_t i = 0; i < nr; i++)
		places[(key_at(items, i, size) >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < nr; i++)
		memcpy(dealt + places[(key_at(items, i, size) >> shift) % DIGITS]++ * size,
		       items + i * size, size);
}

static void sort_by_key(uint8_t *items, uint8_t *spare, size_t nr, size_t size)
{
	uint64_t varying = 0;

	for (size_t i = 1; i < nr; i++)
		varying |= key_at(items, i, size) ^ key_at(items, 0, size);
	while (varying) {
		unsigned int shift = __builtin_ctzll(varying);

		deal(items, spare, nr, size, shift);
		memcpy(items, spare, nr * size);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
}

void radix_sort(void *items, size_t nr, size_t size, int (*compare)(const void *, const void *))
{
	uint8_t *spare = nr > FEW_ITEMS ? malloc(nr * size) : NULL;

	if (!spare) {
		if (nr)
			qsort(items, nr, size, compare);
		return;
	}
	sort_by_key(items, spare, nr, size);
	free(spare);
	for (size_t first = 0, end = 1; first < nr; first = end++) {
		while (end < nr && key_at(items, end, size) == key_at(items, first, size))
			end++;
		if (end - first > 1)
			qsort((uint8_t *)items + first * size, end - first, size, compare);
	}
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/perf-data/islands.h"

#define MAX_COPIED_BYTES (8u << 20)

void islands__keep(struct islands *islands, uint64_t offset, const uint8_t *bytes, size_t size)
{
	struct island island = { offset, islands->copies.nr, size };

	if (size > MAX_ISLAND_SIZE || islands->copies.nr > MAX_COPIED_BYTES ||
	    (islands->all.nr && offset <= array__last(&islands->all)->offset))
		return;
	if (!array__reserve(&islands->all, 1) && !array__append(&islands->copies, bytes, size))
		islands->all.items[islands->all.nr++] = island;
}

size_t islands__recall(const struct islands *islands, uint64_t offset, uint8_t *bytes)
{
	const struct island *island;

	if (!islands->all.nr || offset > array__last(&islands->all)->offset)
		return 0;
	island = &islands->all
			  .items[array__count_leading(each, &islands->all, each->offset < offset)];
	if (island->offset != offset)
		return 0;
	memcpy(bytes, islands->copies.items + island->start, island->size);
	return island->size;
}

void islands__free(struct islands *islands)
{
	array__free(&islands->all);
	array__free(&islands->copies);
}

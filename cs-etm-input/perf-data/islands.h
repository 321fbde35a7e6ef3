/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An island is the few records between two payloads. Reading one takes a system call, so the first
 * walk of a file keeps copies for the next.
 */
#ifndef CS_ETM_INPUT_PERF_DATA_ISLANDS_H
#define CS_ETM_INPUT_PERF_DATA_ISLANDS_H

#include "cs-etm-base/array.h"

#define MAX_ISLAND_SIZE 1024

struct island {
	uint64_t offset;      /* in the file */
	uint32_t start, size; /* among the copies */
};

/* A zeroed one has none. */
struct islands {
	ARRAY(struct island) all;
	ARRAY(uint8_t) copies;
};

/* Keeps the @size bytes from @offset, if they follow the others and are worth the memory. */
void islands__keep(struct islands *islands, uint64_t offset, const uint8_t *bytes, size_t size);

/* Copies the island at @offset to @bytes, and returns its size; 0 if there is none. */
size_t islands__recall(const struct islands *islands, uint64_t offset, uint8_t *bytes);

void islands__free(struct islands *islands);

#endif

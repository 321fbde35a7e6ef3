/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The basic blocks of one function, and how often control passed between them. Only branches that
 * were taken divide blocks; calls do not.
 */
#ifndef CS_ETM_TOOL_BLOCKS_H
#define CS_ETM_TOOL_BLOCKS_H

#include "cs-etm-tool/profile/heat.h"

struct block {
	uint64_t start, count;
	uint64_t fallen_into;	     /* how much of @count came from the instruction before */
	size_t first_edge, end_edge; /* those that leave it */
	bool heads_loop;
};

struct block_edge {
	uint64_t from, to; /* indexes of blocks */
	uint64_t count;
};

/* A zeroed one is empty. */
struct blocks {
	ARRAY(struct block) blocks; /* by address */
	ARRAY(struct block_edge) edges;
};

/* Fills an empty @blocks for @function, which is not an inlined one. Free it either way. */
int blocks__build(struct blocks *blocks, const struct heat *heat,
		  const struct source_function *function);
void blocks__free(struct blocks *blocks);

/* The index of the block that holds @address, which must lie in the function. */
size_t blocks__find(const struct blocks *blocks, uint64_t address);

#endif

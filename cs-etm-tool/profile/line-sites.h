/* SPDX-License-Identifier: GPL-2.0 */
/* The blocks of a function in which each of its source lines has left a trace, and of what kind. */
#ifndef CS_ETM_TOOL_LINE_SITES_H
#define CS_ETM_TOOL_LINE_SITES_H

#include "cs-etm-tool/profile/blocks.h"

/* From the weakest proof that a line ran to the strongest. */
enum line_evidence {
	LINE_HAS_CALL,	    /* only a function that was inlined there, or a hoisted mark */
	LINE_HAS_CODE,	    /* instructions, which may have been moved */
	LINE_HAS_BRANCH,    /* a test or a call, which is not moved */
	LINE_HAS_STATEMENT, /* GCC's mark of where a statement starts */
};

/* The discriminator that a compiler looks up, and in @factor how many passes one stands for. */
typedef uint32_t (*discriminator_fn)(uint32_t encoded, uint32_t *factor);

struct line_site {
	const struct source_function *function; /* one copy of it */
	const char *file;
	uint32_t line, column;
	uint32_t encoded, discriminator, factor; /* before and after the discriminator_fn */
	enum line_evidence evidence;
	size_t block;
	uint64_t count;
	uint64_t weight;  /* the sum of the counts of its bytes */
	bool was_hoisted; /* a mark that stands where its statement does not run */
	bool in_doubt;	  /* @count is 0, but it may have run */
};

typedef ARRAY(struct line_site) line_sites;

/* Appends those of @function, whose @blocks these are, and of all that it inlined. */
int line_sites__add(line_sites *sites, const struct heat *heat,
		    const struct source_function *function, const struct blocks *blocks,
		    discriminator_fn discriminator);

#endif

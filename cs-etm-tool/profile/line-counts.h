/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often the source lines of one function ran, given how often its instructions did.
 *
 * An optimiser copies a statement (a loop's test, a duplicated tail), spreads it over blocks, and
 * moves its instructions to where they run more or less often. Copies must add up, while pieces
 * must count once: so a line's count is how often control came into the blocks that hold it.
 */
#ifndef CS_ETM_TOOL_LINE_COUNTS_H
#define CS_ETM_TOOL_LINE_COUNTS_H

#include "cs-etm-tool/profile/heat.h"

/* What a count rests on, from worst to best. */
enum line_evidence {
	LINE_HAS_CALL,	    /* only that a function was inlined there */
	LINE_HAS_CODE,	    /* instructions, which may have been moved */
	LINE_HAS_BRANCH,    /* a branch or a call, which are not moved */
	LINE_HAS_STATEMENT, /* the compiler's mark of where a statement starts */
};

struct line_count {
	const struct source_function *function; /* one copy of it; NULL if DWARF names none */
	const char *file;
	uint32_t line, discriminator;
	enum line_evidence evidence;
	uint64_t count;	 /* of its busiest statement */
	uint64_t least;	 /* of its least busy one */
	uint64_t weight; /* the sum of the counts of its bytes */
	bool in_doubt;	 /* @count is 0, but it may have run */
	bool has_rare_part;
	uint64_t rare;
	int busy_blocks;
	bool loops;
	bool shares_block; /* its busiest statement ran right beside a line that has just one */
};

typedef ARRAY(struct line_count) line_counts;

/* The discriminator that a compiler looks up, and in @factor how many passes one stands for. */
typedef uint32_t (*discriminator_fn)(uint32_t encoded, uint32_t *factor);

/* Takes no notice of discriminators. */
uint32_t no_discriminator(uint32_t encoded, uint32_t *factor);

/* Appends the lines of @function, which is not an inlined one, and of all that it inlined. */
int line_counts__add(line_counts *lines, const struct heat *heat,
		     const struct source_function *function, discriminator_fn discriminator);

#endif

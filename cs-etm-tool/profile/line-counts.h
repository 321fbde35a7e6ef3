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

#include "cs-etm-tool/profile/line-sites.h"

struct line_count {
	const struct source_function *function; /* one copy of it */
	const char *file;
	uint32_t line, discriminator;
	enum line_evidence evidence; /* the best that there is, on which the counts rest */
	uint64_t count;		     /* of its busiest statement */
	uint64_t least;		     /* of its least busy one */
	uint64_t weight;	     /* the sum of the counts of its bytes */
	bool in_doubt;		     /* @count is 0, but it may have run */
	bool may_be_ahead; /* its code ran among other statements, perhaps in case it was needed */
	bool is_uneven; /* it tests something, and @count is far too high for one of the outcomes */
};

typedef ARRAY(struct line_count) line_counts;

/* Takes no notice of discriminators. */
uint32_t no_discriminator(uint32_t encoded, uint32_t *factor);

/* Appends the lines of @function, which is not an inlined one, and of all that it inlined. */
int line_counts__add(line_counts *lines, const struct heat *heat,
		     const struct source_function *function, discriminator_fn discriminator);

#endif

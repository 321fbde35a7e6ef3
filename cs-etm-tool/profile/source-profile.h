/* SPDX-License-Identifier: GPL-2.0 */
/* From the counts of a binary's addresses to the tree of functions and lines for its compiler. */
#ifndef CS_ETM_TOOL_SOURCE_PROFILE_H
#define CS_ETM_TOOL_SOURCE_PROFILE_H

#include "cs-etm-tool/profile/line-counts.h"
#include "cs-etm-tool/profile/source-tree.h"

/* What differs between compilers. */
struct source_dialect {
	/* The name that the compiler knows @function by, to be freed. NULL: no memory. */
	char *(*name)(const struct source_function *function);
	discriminator_fn discriminator;
	/* Sets the count that the compiler is to be given for @line. False leaves the line out. */
	bool (*count)(const struct line_count *line, uint64_t *count);
	/* An inlined copy also counts for the function itself, in case it is not inlined again. */
	bool repeats_inlined;
	/* Functions of one name that were defined in different places each get their own node. */
	bool keeps_namesakes_apart;
};

/*
 * Fills an empty @tree, sorted, with the functions that ran. Their lines that did not run are in it
 * too, with 0. Tells the user of a failure, such as an empty profile. Free the tree either way.
 */
int source_profile__build(struct source_tree *tree, const struct heat *heat,
			  const struct source_dialect *dialect);

#endif

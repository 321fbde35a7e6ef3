/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile as compilers take it: functions hold lines and inlined functions, and lines hold the
 * functions that they called. A line is known by its distance from the start of its function.
 */
#ifndef CS_ETM_TOOL_SOURCE_TREE_H
#define CS_ETM_TOOL_SOURCE_TREE_H

#include "cs-etm-tool/profile/heat.h"

struct source_site {
	uint32_t offset, discriminator;
};

struct source_name {
	uint32_t index; /* from 1, in the tree's @names */
	char *text;
};

typedef ARRAY(struct source_node *) source_nodes;

/* A function, a line or the target of a call. Lists are sorted by site, then hottest first. */
struct source_node {
	const struct source_name *name; /* NULL for a line */
	struct source_site site;	/* of a line or an inlined function, in its parent */
	/* A function: the sum over its bytes. A line: how often it ran. A target: the calls. */
	uint64_t count;
	uint64_t calls;	      /* of a function that is not inlined */
	source_nodes lines;   /* of a function */
	source_nodes callees; /* inlined into a function, or called by a line */
};

/* What differs between compilers. */
struct source_dialect {
	/* The name that the compiler knows @function by, to be freed. NULL: no memory. */
	char *(*name)(struct program *program, const struct source_function *function);
	/* The discriminator that it looks up, and in @factor how many runs one count stands for. */
	uint32_t (*discriminator)(uint32_t encoded, uint32_t *factor);
	/* Copies and split-off parts of a function add up, and loops are not calls. */
	bool rejoins_clones;
	bool only_indirect_calls;
	bool drops_line_0;
};

struct source_tree {
	source_nodes functions;
	source_nodes nodes; /* all of them */
	ARRAY(struct source_name *) names;
};

/*
 * Builds the tree of the functions that ran. Their lines that did not run are in it too, with 0.
 * Tells the user of a failure, such as an empty profile. Free the tree either way.
 */
int source_tree__build(struct source_tree *tree, const struct heat *heat,
		       const struct source_dialect *dialect);
void source_tree__free(struct source_tree *tree);

/* Ends @name, which may be NULL, where the first of @suffixes starts. A NULL ends that list. */
char *cut_suffixes(char *name, const char *const *suffixes);

/* Says what @tree holds, and then @remark, in the job's closing message. */
void source_tree__describe(const struct source_tree *tree, const char *remark,
			   struct format_job *job);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile as compilers take it: functions hold lines and inlined functions, and lines hold the
 * functions that they called. A line is known by its distance from the start of its function.
 */
#ifndef CS_ETM_TOOL_SOURCE_TREE_H
#define CS_ETM_TOOL_SOURCE_TREE_H

#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/symbols/source.h"

struct source_site {
	uint32_t offset, discriminator;
};

struct source_name {
	uint32_t index; /* from 1, in the tree's @names */
	char text[];
};

typedef ARRAY(struct source_node *) source_nodes;

/* A function, a line or the target of a call. */
struct source_node {
	const struct source_name *name; /* NULL for a line */
	struct source_site site;	/* of a line or an inlined function, in its parent */
	/* A function: the sum over its bytes. A line: how often it ran. A target: the calls. */
	uint64_t count;
	uint64_t calls;				/* of a function */
	const struct source_function *function; /* one of the copies behind a function, or NULL */
	bool is_direct, can_inline; /* of a target; the second if its own unit calls it directly */
	source_nodes lines;	    /* of a function */
	source_nodes callees;	    /* inlined into a function, or called by a line */
};

/* A zeroed one is empty. */
struct source_tree {
	source_nodes functions;
	source_nodes nodes; /* all of them */
	ARRAY(struct source_name *) names;
	struct key_map names_by_text;
	struct map children; /* by the list that holds them, and a hash of name and site */
};

/* The one name with that @text, which is freed. NULL if @text is, or if memory ran out. */
const struct source_name *source_tree__name(struct source_tree *tree, char *text);

/* The node in @list, of this tree, with that name and site; made if need be. NULL: no memory. */
struct source_node *source_tree__child(struct source_tree *tree, source_nodes *list,
				       const struct source_name *name, struct source_site site);

/* The same, but NULL if there is none. */
struct source_node *source_tree__find(const struct source_tree *tree, const source_nodes *list,
				      const struct source_name *name, struct source_site site);

/* Adds @share of the counts of @node, and of all below it, to @sum, which is in @tree. */
int source_tree__add_share(struct source_tree *tree, struct source_node *sum,
			   const struct source_node *node, double share);

static inline uint64_t share_of(uint64_t count, double share)
{
	return share >= 1 ? count : (uint64_t)((double)count * share + 0.5);
}

/* Sorts the functions hottest first, the names by text, and other lists by site, then heat. */
void source_tree__sort(struct source_tree *tree);
void source_tree__free(struct source_tree *tree);

/* Ends @name, which may be NULL, where the first of @suffixes starts. A NULL ends that list. */
char *cut_suffixes(char *name, const char *const *suffixes);

/* Says what @tree holds, and then @remark, in the job's closing message. */
void source_tree__describe(const struct source_tree *tree, const char *remark,
			   struct format_job *job);

#endif

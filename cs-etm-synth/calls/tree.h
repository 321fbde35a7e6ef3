/* SPDX-License-Identifier: GPL-2.0 */
/* The call tree: each call stack that ran, once, with its instructions. */
#ifndef CS_ETM_SYNTH_CALLS_TREE_H
#define CS_ETM_SYNTH_CALLS_TREE_H

#include <cs-etm/function.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"

#define NO_NODE UINT32_MAX

struct call_node {
	struct cs_etm_call_node info;
	uint32_t root;
	uint32_t depth;	    /* past CS_ETM_MAX_TREE_DEPTH if callers are left out */
	uint32_t successor; /* the node that was looked up after it, last time; or 0 */
};

/* A zeroed one is empty. */
struct call_tree {
	ARRAY(struct call_node) nodes;
	struct key_map roots; /* comm -> 1 + index */
	struct map callees;   /* (outer, function) -> 1 + index */
	uint32_t latest;      /* that was looked up */
};

/* Both return the index of a node, which they make if need be; NO_NODE if memory ran out. */
uint32_t call_tree__root(struct call_tree *tree, const char *comm);
uint32_t call_tree__find(struct call_tree *tree, uint32_t outer, struct cs_etm_function *function);

/* The same, but quicker if calls come in the order in which they did before. */
static inline uint32_t call_tree__callee(struct call_tree *tree, uint32_t outer,
					 struct cs_etm_function *function)
{
	uint32_t found = tree->nodes.items[tree->latest].successor;
	const struct cs_etm_call_node *guess = &tree->nodes.items[found].info;

	if (guess->function != function || guess->outer != outer) {
		found = call_tree__find(tree, outer, function);
		if (found == NO_NODE)
			return NO_NODE;
		tree->nodes.items[tree->latest].successor = found;
	}
	tree->latest = found;
	return found;
}

void call_tree__free(struct call_tree *tree);

#endif

// SPDX-License-Identifier: GPL-2.0
/*
 * Recursion makes a printed tree grow with the square of its depth, and can make a new stack at
 * every call. That is why the tree has limits.
 */
#include "cs-etm-synth/calls/tree.h"

#define LEFT_OUT_DEPTH (CS_ETM_MAX_TREE_DEPTH + 1)

uint32_t call_tree__root(struct call_tree *tree, const char *comm)
{
	struct key_entry *entry = key_map__insert_string(&tree->roots, comm);
	uint32_t index = tree->nodes.nr;
	struct call_node node = { .info.outer = index, .root = index };

	if (entry && !entry->value) {
		node.info.comm = entry->key;
		entry->value = array__push(&tree->nodes, node) ? 0 : tree->nodes.nr;
	}
	return entry ? entry->value - 1 : NO_NODE;
}

static uint32_t intern(struct call_tree *tree, uint32_t outer, struct cs_etm_function *function)
{
	struct map_entry *entry;
	struct call_node node;

	if (outer == NO_NODE)
		return NO_NODE;
	entry = map__insert(&tree->callees, outer, (uintptr_t)function);
	if (entry && !entry->value) {
		node = (struct call_node){
			.info = { .function = function, .outer = outer },
			.root = tree->nodes.items[outer].root,
			.depth = function ? tree->nodes.items[outer].depth + 1 : LEFT_OUT_DEPTH,
		};
		entry->value = array__push(&tree->nodes, node) ? 0 : tree->nodes.nr;
	}
	return entry ? entry->value - 1 : NO_NODE;
}

uint32_t call_tree__find(struct call_tree *tree, uint32_t outer, struct cs_etm_function *function)
{
	struct call_node node = tree->nodes.items[outer];
	uint32_t parent = outer;

	if (node.depth == CS_ETM_MAX_TREE_DEPTH)
		parent = intern(tree, outer, NULL);
	else if (node.depth > LEFT_OUT_DEPTH)
		parent = node.info.outer;
	if (unlikely(tree->nodes.nr >= CS_ETM_MAX_TREE_NODES) && node.depth &&
	    !map__find(&tree->callees, parent, (uintptr_t)function))
		parent = intern(tree, node.root, NULL);
	return intern(tree, parent, function);
}

void call_tree__free(struct call_tree *tree)
{
	array__free(&tree->nodes);
	key_map__free(&tree->roots, NULL);
	map__free(&tree->callees);
}

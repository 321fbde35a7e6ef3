/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interval tree of every mapping that an address space ever had. After a fork, parent and child
 * share the nodes, and each copies those that it has to change.
 */
#ifndef CS_ETM_SESSION_MACHINE_MAPPINGS_H
#define CS_ETM_SESSION_MACHINE_MAPPINGS_H

#include "cs-etm-base/array.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;       /* of @start in the binary */
	struct binary *binary; /* NULL for a patch to the kernel's code */
	uint32_t born;	       /* the version of the space that first has it */
	uint32_t rank;	       /* of two that overlap, the higher is on top */

	struct mapping *children[2];
	uint64_t furthest_end;	       /* in this subtree, */
	uint32_t first_born, top_rank; /* and these too */
	uint32_t serial;	       /* its index in the pool */
	uint8_t patch[];
};

static inline bool mapping__same_code(const struct mapping *a, const struct mapping *b)
{
	return a == b || (a->binary && a->binary == b->binary &&
			  a->start - a->offset == b->start - b->offset);
}

/* Holds the nodes of all trees. */
typedef ARRAY(struct mapping *) mapping_pool;

/* A zeroed one is empty. */
struct mappings {
	struct mapping *root;
	size_t first_own; /* nodes with a lower serial may be in other trees too */
};

/* The mappings born before @limit and ranked above @floor. A visit may raise that as it goes. */
struct mapping_filter {
	uint32_t limit, floor;
	bool (*visit)(struct mapping_filter *filter, const struct mapping *mapping);
};

/* Adds a copy of @like, with @patch as its bytes if it has no binary. Returns 0 or -ENOMEM. */
int mappings__insert(struct mappings *tree, mapping_pool *pool, const struct mapping *like,
		     const uint8_t *patch);

/* Returns a tree with what @tree has now. Neither sees what is added to the other. */
struct mappings mappings__fork(struct mappings *tree, const mapping_pool *pool);

/* Visits those that overlap @start to @end, until a visit returns true. Returns whether one did. */
bool mappings__visit(const struct mapping *root, uint64_t start, uint64_t end,
		     struct mapping_filter *filter);

void mapping_pool__free(mapping_pool *pool);

#endif

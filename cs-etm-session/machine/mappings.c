// SPDX-License-Identifier: GPL-2.0
/* A treap: ordered by start, and kept shallow by a heap of hashed ranks. */
#include "cs-etm-session/machine/mappings.h"

/* NOLINTBEGIN(misc-no-recursion): the depth is logarithmic */

static uint64_t priority(const struct mapping *mapping)
{
	uint64_t hash = hash_pair(mapping->rank, mapping->start);

	return hash_pair(hash ^ hash >> 29, mapping->rank);
}

static void update(struct mapping *mapping)
{
	mapping->furthest_end = mapping->end;
	mapping->first_born = mapping->born;
	mapping->top_rank = mapping->rank;
	for (int side = 0; side < 2; side++) {
		const struct mapping *child = mapping->children[side];

		if (!child)
			continue;
		mapping->furthest_end = max_u64(mapping->furthest_end, child->furthest_end);
		mapping->first_born = min_u64(mapping->first_born, child->first_born);
		mapping->top_rank = max_u64(mapping->top_rank, child->top_rank);
	}
}

static struct mapping *copy(mapping_pool *pool, const struct mapping *like, const uint8_t *patch)
{
	size_t patch_size = like->binary ? 0 : like->end - like->start;
	struct mapping *mapping = malloc(sizeof(*mapping) + patch_size);

	if (!mapping || pool->nr >= UINT32_MAX || array__push(pool, mapping)) {
		free(mapping);
		return NULL;
	}
	*mapping = *like;
	mapping->serial = pool->nr - 1;
	if (patch_size)
		memcpy(mapping->patch, patch, patch_size);
	return mapping;
}

static int insert_under(struct mapping **root, struct mapping *mapping, mapping_pool *pool,
			size_t first_own)
{
	struct mapping *top = *root, *child;
	bool side;

	if (!top) {
		*root = mapping;
		return 0;
	}
	if (top->serial < first_own) {
		top = copy(pool, top, top->patch);
		if (!top)
			return -ENOMEM;
		*root = top;
	}
	/* Of equals the newest comes first, so that a search for a recent one ends soon. */
	side = mapping->start > top->start;
	if (insert_under(&top->children[side], mapping, pool, first_own))
		return -ENOMEM;
	child = top->children[side];
	if (priority(child) > priority(top)) {
		top->children[side] = child->children[!side];
		child->children[!side] = top;
		*root = child;
	}
	update(top);
	update(*root);
	return 0;
}

int mappings__insert(struct mappings *tree, mapping_pool *pool, const struct mapping *like,
		     const uint8_t *patch)
{
	struct mapping *mapping = copy(pool, like, patch);

	if (!mapping)
		return -ENOMEM;
	mapping->children[0] = mapping->children[1] = NULL;
	update(mapping);
	return insert_under(&tree->root, mapping, pool, tree->first_own);
}

struct mappings mappings__fork(struct mappings *tree, const mapping_pool *pool)
{
	tree->first_own = pool->nr;
	return *tree;
}

bool mappings__visit(const struct mapping *root, uint64_t start, uint64_t end,
		     struct mapping_filter *filter)
{
	for (; root && root->furthest_end > start; root = root->children[1]) {
		if (root->first_born >= filter->limit || root->top_rank <= filter->floor)
			break;
		if (mappings__visit(root->children[0], start, end, filter))
			return true;
		if (root->start >= end)
			break;
		if (root->end > start && root->born < filter->limit && root->rank > filter->floor &&
		    filter->visit(filter, root))
			return true;
	}
	return false;
}

/* NOLINTEND(misc-no-recursion) */

void mapping_pool__free(mapping_pool *pool)
{
	array_for_each(mapping, pool)
		free(*mapping);
	array__free(pool);
}

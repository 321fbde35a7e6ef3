// SPDX-License-Identifier: GPL-2.0
/* A treap: ordered by start, and kept shallow by a heap of hashed ranks. */
#include "cs-etm-session/mappings.h"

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

void mappings__insert(struct mapping **root, struct mapping *mapping)
{
	struct mapping *top = *root, *child;
	bool side;

	if (!top) {
		mapping->children[0] = mapping->children[1] = NULL;
		update(mapping);
		*root = mapping;
		return;
	}
	/* Of equals the newest comes first, so that a search for a recent one ends soon. */
	side = mapping->start > top->start;
	mappings__insert(&top->children[side], mapping);
	child = top->children[side];
	if (priority(child) > priority(top)) {
		top->children[side] = child->children[!side];
		child->children[!side] = top;
		*root = child;
	}
	update(top);
	update(*root);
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

void mappings__free(struct mapping *root)
{
	if (!root)
		return;
	mappings__free(root->children[0]);
	mappings__free(root->children[1]);
	free(root);
}

/* NOLINTEND(misc-no-recursion) */

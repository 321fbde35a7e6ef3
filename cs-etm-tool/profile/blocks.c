// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/blocks.h"

#include "cs-etm-tool/symbols/sorted.h"

struct visit {
	size_t block, next_edge;
};

size_t blocks__find(const struct blocks *blocks, uint64_t address)
{
	return max_u64(array__count_up_to(&blocks->blocks, address), 1) - 1;
}

static int blocks__cut_at(struct blocks *blocks, uint64_t address)
{
	return array__push(&blocks->blocks, (struct block){ .start = address });
}

/* Until the blocks are known, an edge holds addresses. */
static int blocks__cut_part(struct blocks *blocks, const struct heat *heat,
			    const struct source_function *function, struct address_range part)
{
	int err = blocks__cut_at(blocks, part.start);

	/* A run ends after each taken branch and starts at each target, so that makes a step. */
	for (size_t i = array__count_up_to(&heat->steps, part.start);
	     !err && i < heat->steps.nr && heat->steps.items[i].start < part.end; i++)
		if (!i || heat->steps.items[i].count != heat->steps.items[i - 1].count)
			err = blocks__cut_at(blocks, heat->steps.items[i].start);
	for (size_t i = array__count_leading(each, &heat->branches, each->from < part.start);
	     !err && i < heat->branches.nr && heat->branches.items[i].from < part.end; i++) {
		const struct heat_branch *branch = &heat->branches.items[i];

		if ((branch->flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN)) ||
		    program__function(heat->program, branch->to) != function)
			continue;
		if (blocks__cut_at(blocks, branch->to) ||
		    blocks__cut_at(blocks, heat__after(heat, branch->from)) ||
		    array__push(&blocks->edges,
				(struct block_edge){ branch->from, branch->to, branch->count }))
			return -ENOMEM;
	}
	return err;
}

static void blocks__count(struct blocks *blocks, const struct heat *heat)
{
	size_t nr = 0;

	array__sort(&blocks->blocks, compare_starts);
	array_for_each(block, &blocks->blocks) {
		if (nr && blocks->blocks.items[nr - 1].start == block->start)
			continue;
		block->fallen_into = block->count = heat__at(heat, block->start);
		blocks->blocks.items[nr++] = *block;
	}
	blocks->blocks.nr = nr;
}

static int blocks__link(struct blocks *blocks)
{
	struct block *all = blocks->blocks.items;

	array_for_each(edge, &blocks->edges) {
		edge->from = blocks__find(blocks, edge->from);
		edge->to = blocks__find(blocks, edge->to);
		all[edge->to].fallen_into -= min_u64(all[edge->to].fallen_into, edge->count);
	}
	for (size_t i = 1; i < blocks->blocks.nr; i++) {
		uint64_t count = min_u64(all[i].fallen_into, all[i - 1].count);

		if (count && array__push(&blocks->edges, (struct block_edge){ i - 1, i, count }))
			return -ENOMEM;
	}
	array__sort(&blocks->edges, compare_starts);
	for (size_t i = 0, edge = 0; i < blocks->blocks.nr; i++) {
		all[i].first_edge = edge;
		while (edge < blocks->edges.nr && blocks->edges.items[edge].from == i)
			edge++;
		all[i].end_edge = edge;
	}
	return 0;
}

/* In a depth-first walk from the entry, the head of a loop is met again before it is left. */
static int blocks__find_loops(struct blocks *blocks, size_t entry)
{
	enum {
		UNSEEN,
		OPEN,
		LEFT
	};
	struct visit *path = calloc(blocks->blocks.nr + 1, sizeof(*path));
	uint8_t *states = calloc(blocks->blocks.nr + 1, 1);
	struct block *all = blocks->blocks.items;
	size_t depth = 0;
	int err = path && states ? 0 : -ENOMEM;

	/* The trace may have begun in the middle, so every block gets a turn to be the root. */
	for (size_t i = 0; !err && i < blocks->blocks.nr; i++) {
		size_t next = (entry + i) % blocks->blocks.nr;

		do {
			if (states[next] == UNSEEN) {
				states[next] = OPEN;
				path[depth++] = (struct visit){ next, all[next].first_edge };
			} else if (states[next] == OPEN) {
				all[next].heads_loop = true;
			}
			while (depth &&
			       path[depth - 1].next_edge == all[path[depth - 1].block].end_edge)
				states[path[--depth].block] = LEFT;
			if (depth)
				next = blocks->edges.items[path[depth - 1].next_edge++].to;
		} while (depth);
	}
	free(path);
	free(states);
	return err;
}

int blocks__build(struct blocks *blocks, const struct heat *heat,
		  const struct source_function *function)
{
	for (size_t i = 0; i < function->nr_parts; i++)
		if (blocks__cut_part(blocks, heat, function, function->parts[i]))
			return -ENOMEM;
	blocks__count(blocks, heat);
	return blocks__link(blocks) ?:
		       blocks__find_loops(blocks, blocks__find(blocks, function->entry));
}

void blocks__free(struct blocks *blocks)
{
	array__free(&blocks->blocks);
	array__free(&blocks->edges);
}

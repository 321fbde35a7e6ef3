// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/line-counts.h"

/* A part of a line is rare if it ran so many times less than the line. These three were measured. */
#define RARITY 4
#define MAX_BLOCKS_OF_GUARD 4
#define MIN_TESTS_OF_LOOP 3

struct sites {
	const struct line_site *first, *end;
};

struct block_notes {
	size_t stamp;	  /* says which set the block is in, while one is looked at */
	bool is_anchored; /* it has a statement's mark, a test or a call */
};

struct counter {
	discriminator_fn discriminator;
	struct blocks blocks;
	struct block_notes *notes;
	size_t stamp;
	bool has_flow; /* not without the sizes of instructions: a call then seems to end it */
};

uint32_t no_discriminator(uint32_t encoded, uint32_t *factor)
{
	(void)encoded;
	*factor = 1;
	return 0;
}

/* How much two sites have in common, for their order and for grouping them. */
enum kinship {
	SAME_LINE = 3,
	SAME_DISCRIMINATOR,
	SAME_EVIDENCE,
	SAME_COPY,
	SAME_COLUMN,
	SAME_BLOCK,
};

static int compare_up_to(const struct line_site *a, const struct line_site *b, enum kinship kinship)
{
	const uint64_t keys[][2] = {
		{ (uintptr_t)a->function, (uintptr_t)b->function },
		{ (uintptr_t)a->file, (uintptr_t)b->file },
		{ a->line, b->line },
		{ a->discriminator, b->discriminator },
		{ b->evidence, a->evidence }, /* the best first */
		{ a->encoded, b->encoded },
		{ a->column, b->column },
		{ a->block, b->block },
	};

	for (size_t i = 0; i < kinship; i++)
		if (keys[i][0] != keys[i][1])
			return compare_u64(keys[i][0], keys[i][1]);
	return 0;
}

static int compare_sites(const void *a, const void *b)
{
	return compare_up_to(a, b, SAME_BLOCK);
}

/* The sites from @first on, among @all, that are that close to it. */
static struct sites group_at(const struct line_site *first, struct sites all, enum kinship kinship)
{
	struct sites group = { first, first };

	while (group.end < all.end && !compare_up_to(first, group.end, kinship))
		group.end++;
	return group;
}

#define for_each_group(group, all, kinship)                                                       \
	for (struct sites group = group_at((all).first, all, kinship); (group).first < (all).end; \
	     (group) = group_at((group).end, all, kinship))

/* How often control came into the blocks of @sites. To go round a loop is to come in again. */
static uint64_t counter__arrivals(struct counter *counter, struct sites sites)
{
	const struct blocks *blocks = &counter->blocks;
	size_t in_set = ++counter->stamp, done = ++counter->stamp;
	uint64_t sum = 0, inside = 0, most = 0;

	for (const struct line_site *site = sites.first; site < sites.end; site++)
		counter->notes[site->block].stamp = in_set;
	for (const struct line_site *site = sites.first; site < sites.end; site++) {
		const struct block *block = &blocks->blocks.items[site->block];

		most = max_u64(most, site->count);
		if (counter->notes[site->block].stamp == done)
			continue;
		counter->notes[site->block].stamp = done;
		sum = count_add(sum, site->count);
		for (size_t i = block->first_edge; i < block->end_edge; i++) {
			const struct block_edge *edge = &blocks->edges.items[i];

			if (counter->notes[edge->to].stamp >= in_set &&
			    !blocks->blocks.items[edge->to].heads_loop)
				inside = count_add(inside, edge->count);
		}
	}
	return counter->has_flow ? max_u64(most, sum - min_u64(sum, inside)) : most;
}

/* In an unrolled loop, each of the copies stands for all of them. */
static uint64_t most_passes(struct sites sites)
{
	uint64_t most = 0;

	for (const struct line_site *site = sites.first; site < sites.end; site++)
		most = max_u64(most, count_multiply(site->count, site->factor));
	return most;
}

/* @sites have one discriminator and the best evidence for it. @limit is the whole line's count. */
static void counter__count(struct counter *counter, struct sites sites, uint64_t limit,
			   struct line_count *line)
{
	bool copies_differ = counter->discriminator != no_discriminator;

	line->least = UINT64_MAX;
	for_each_group(copy, sites, SAME_COPY)
	{
		uint64_t count = copy.first->factor > 1 ? most_passes(copy) : 0;

		for_each_group(column, copy, SAME_COLUMN)
		{
			uint64_t arrivals = min_u64(counter__arrivals(counter, column), limit);

			count = max_u64(count, arrivals);
			line->least = min_u64(line->least, arrivals);
		}
		line->count =
			copies_differ ? count_add(line->count, count) : max_u64(line->count, count);
	}
}

/* Whether one of @sites ran at most @limit times, and never or right after one that ran more. */
static bool counter__has_rare_part(struct counter *counter, struct sites sites, uint64_t limit)
{
	const struct blocks *blocks = &counter->blocks;
	size_t after_busy = ++counter->stamp;

	for (const struct line_site *site = sites.first; site < sites.end; site++) {
		const struct block *block = &blocks->blocks.items[site->block];

		for (size_t i = block->first_edge; site->count > limit && i < block->end_edge; i++)
			counter->notes[blocks->edges.items[i].to].stamp = after_busy;
	}
	for (const struct line_site *site = sites.first; site < sites.end; site++)
		if (!site->count ||
		    (site->count <= limit && counter->notes[site->block].stamp == after_busy))
			return true;
	return false;
}

/* A guard such as "if (!p) fail();", or a macro that holds a whole loop with several ways out. */
static bool counter__is_uneven(struct counter *counter, struct sites sites, uint64_t count)
{
	size_t busy = ++counter->stamp, nr_blocks = 0, nr_tests = 0;
	bool loops = false;

	for (const struct line_site *site = sites.first; site < sites.end; site++) {
		if (site->count <= count / RARITY || site->evidence == LINE_HAS_CALL)
			continue;
		nr_blocks += counter->notes[site->block].stamp != busy;
		counter->notes[site->block].stamp = busy;
		if (site->evidence == LINE_HAS_BRANCH) {
			nr_tests++;
			loops |= counter->blocks.blocks.items[site->block].heads_loop;
		}
	}
	if (loops && nr_tests >= MIN_TESTS_OF_LOOP)
		return true;
	return nr_tests && nr_blocks <= MAX_BLOCKS_OF_GUARD &&
	       counter__has_rare_part(counter, sites, count / RARITY);
}

static int counter__add_line(struct counter *counter, struct sites all, line_counts *lines)
{
	uint64_t limit = counter__arrivals(counter, all);

	for_each_group(sites, all, SAME_DISCRIMINATOR)
	{
		struct sites best = group_at(sites.first, sites, SAME_EVIDENCE);
		struct line_count line = {
			.function = best.first->function,
			.file = best.first->file,
			.line = best.first->line,
			.discriminator = best.first->discriminator,
			.evidence = best.first->evidence,
		};
		bool had_mark = false;

		counter__count(counter, best, limit, &line);
		line.is_uneven =
			counter->has_flow && counter__is_uneven(counter, sites, line.count);
		for (const struct line_site *site = sites.first; site < sites.end; site++) {
			line.weight = count_add(line.weight, site->weight);
			had_mark |= site->was_hoisted;
			line.in_doubt |= site->in_doubt && !line.count;
			line.may_be_ahead |= line.evidence == LINE_HAS_CODE && site < best.end &&
					     site->count && counter->notes[site->block].is_anchored;
		}
		line.may_be_ahead &= !had_mark;
		if (!(had_mark && line.evidence == LINE_HAS_CALL) && array__push(lines, line))
			return -ENOMEM;
	}
	return 0;
}

static int counter__add_lines(struct counter *counter, line_sites *sites, line_counts *lines)
{
	struct sites all = { sites->items, sites->items + sites->nr };

	counter->notes = calloc(counter->blocks.blocks.nr, sizeof(*counter->notes));
	if (!counter->notes)
		return -ENOMEM;
	array_for_each(site, sites)
		counter->notes[site->block].is_anchored |= site->evidence >= LINE_HAS_BRANCH;
	array__sort(sites, compare_sites);
	for_each_group(line, all,
		       SAME_LINE) if (counter__add_line(counter, line, lines)) return -ENOMEM;
	return 0;
}

int line_counts__add(line_counts *lines, const struct heat *heat,
		     const struct source_function *function, discriminator_fn discriminator)
{
	struct counter counter = { .discriminator = discriminator,
				   .has_flow = heat__knows_sizes(heat) };
	line_sites sites = {};
	int err = blocks__build(&counter.blocks, heat, function);

	err = err ?: line_sites__add(&sites, heat, function, &counter.blocks, discriminator);
	if (!err && sites.nr)
		err = counter__add_lines(&counter, &sites, lines);
	free(counter.notes);
	array__free(&sites);
	blocks__free(&counter.blocks);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/line-counts.h"

#include "cs-etm-tool/profile/blocks.h"

/* How many statements or spans to look through for a neighbour. */
#define NEARBY 16

/* One trace of a line in one block. Sorted by all members up to @block, in their order. */
struct site {
	const struct source_function *function;
	const char *file;
	uint32_t line, discriminator;
	enum line_evidence evidence; /* best first */
	uint32_t encoded, column;
	size_t block;
	uint32_t factor;
	uint64_t count, weight;
	bool in_doubt;
};

struct sites {
	const struct site *first, *end;
};

struct counter {
	const struct heat *heat;
	const struct source_function *function;
	discriminator_fn discriminator;
	struct blocks blocks;
	ARRAY(struct site) sites;
	struct map lines_run; /* by function and line: those with an instruction that ran */
	bool *vouched;
	size_t *stamps, stamp; /* by block: whether it is in the set that is being counted */
};

#define KNOB(name, value) (getenv(name) ? atoi(getenv(name)) : (value))

uint32_t no_discriminator(uint32_t encoded, uint32_t *factor)
{
	(void)encoded;
	*factor = 1;
	return 0;
}

static struct site counter__site(const struct counter *counter,
				 const struct source_function *function,
				 const struct source_position *position, size_t block,
				 enum line_evidence evidence)
{
	struct site site = {
		.function = source_function__whole(function),
		.file = position->file,
		.line = position->line,
		.evidence = evidence,
		.encoded = position->discriminator,
		.column = position->column,
		.block = block,
		.count = counter->blocks.blocks.items[block].count,
	};

	site.discriminator = counter->discriminator(site.encoded, &site.factor);
	return site;
}

/* The code of an inlined function is also that of the lines that call it. */
static int counter__add_calls(struct counter *counter, const struct source_function *function,
			      size_t block)
{
	for (; function->caller; function = function->caller)
		if (!source_function__is_rejoined(function) &&
		    array__push(&counter->sites,
				counter__site(counter, function->caller, &function->call, block,
					      LINE_HAS_CALL)))
			return -ENOMEM;
	return 0;
}

static int counter__add_span(struct counter *counter, const struct source_span *span)
{
	const struct block *blocks = counter->blocks.blocks.items;
	size_t last = blocks__find(&counter->blocks, span->end - 1);
	bool code_moves = counter->function->origin->marks_statements;

	for (size_t i = blocks__find(&counter->blocks, span->start); i <= last; i++) {
		uint64_t start = max_u64(span->start, blocks[i].start);
		uint64_t end = i < last ? blocks[i + 1].start : span->end;
		bool branches = code_moves && heat__holds_branch(counter->heat, start, end);
		struct site site = counter__site(counter, span->function, &span->position, i,
						 branches ? LINE_HAS_BRANCH : LINE_HAS_CODE);

		site.weight = count_multiply(site.count, end - start);
		if (site.count &&
		    !map__insert(&counter->lines_run, (uintptr_t)span->function, site.line))
			return -ENOMEM;
		if (array__push(&counter->sites, site) ||
		    counter__add_calls(counter, span->function, i))
			return -ENOMEM;
	}
	return 0;
}

static bool same_line(const struct source_position *a, const struct source_position *b)
{
	return a->file == b->file && a->line == b->line;
}

static bool counter__is_at_label(const struct counter *counter,
				 const struct source_statement *statement,
				 const struct block *block)
{
	return block->start == statement->address && block->fallen_into < block->count &&
	       heat__falls_into(counter->heat, statement->address);
}

/*
 * A mark at a label's address may also be the last of the block before, which falls into it. It is
 * taken to be after the label if it, or an earlier one there, has code in the label's block.
 */
static bool counter__has_code_after(const struct counter *counter,
				    const struct source_statement *statement, size_t block)
{
	const struct blocks *blocks = &counter->blocks;
	uint64_t end = block + 1 < blocks->blocks.nr ? blocks->blocks.items[block + 1].start : 0;
	const struct source_span *span =
		program__source(counter->heat->program, statement->address);

	for (int left = NEARBY; span && left; left--) {
		if (same_line(&span->position, &statement->position))
			return true;
		for (const struct source_function *inlined = span->function;
		     inlined && inlined->caller; inlined = inlined->caller)
			if (same_line(&inlined->call, &statement->position))
				return true;
		span = span->end < end ? program__source(counter->heat->program, span->end) : NULL;
	}
	return false;
}

/* When GCC copies a tail, a statement that has no code may be marked in just one of the copies. */
static bool counter__is_in_idle_copy(const struct counter *counter,
				     const struct source_statement *statement, size_t block)
{
	const struct source_span *span =
		program__source(counter->heat->program, statement->address);

	return span &&
	       map__find(&counter->lines_run, (uintptr_t)span->function, span->position.line) &&
	       !counter__has_code_after(counter, statement, block);
}

static bool same_function(const struct source_statement *statement, const struct source_span *span)
{
	return statement->function && span->function &&
	       source_function__whole(statement->function) ==
		       source_function__whole(span->function);
}

static bool is_statement_of(const struct source_statement *statement,
			    const struct source_span *span)
{
	return same_function(statement, span) && same_line(&statement->position, &span->position);
}

/*
 * When both ways out of a branch start alike, GCC moves that start above the branch, marks and all.
 * They then stand between the branch and the mark of its own statement.
 */
static bool counter__was_hoisted(const struct counter *counter,
				 const struct source_statement *statements, size_t nr, size_t index)
{
	const struct source_statement *statement = &statements[index];
	uint64_t branch = heat__next_test(counter->heat, statement->address);
	const struct source_span *test = program__source(counter->heat->program, branch);

	if (!test || !same_function(statement, test) ||
	    test->position.line >= statement->position.line)
		return false;
	for (size_t i = index + 1; i < nr && statements[i].address <= branch; i++)
		if (i - index > NEARBY || is_statement_of(&statements[i], test))
			return false;
	for (size_t i = index; i-- && index - i < NEARBY;)
		if (is_statement_of(&statements[i], test))
			return heat__next_test(counter->heat, statements[i].address) == branch;
	return false;
}

static int counter__add_statements(struct counter *counter, struct address_range part)
{
	const struct source_statement *statements;
	size_t nr = program__statements(counter->heat->program, part, &statements);
	uint64_t past_label = 0;

	for (size_t i = 0; i < nr; i++) {
		const struct source_statement *statement = &statements[i];
		size_t index = blocks__find(&counter->blocks, statement->address);
		const struct block *block = &counter->blocks.blocks.items[index];
		struct site site;

		if (!statement->function ||
		    source_function__outermost(statement->function) != counter->function ||
		    counter__was_hoisted(counter, statements, nr, i))
			continue;
		site = counter__site(counter, statement->function, &statement->position, index,
				     LINE_HAS_STATEMENT);
		/* An inlined copy starts at the line of the function's name, and this at its brace. */
		if (!i && part.start - counter->function->entry <= MAX_PATCH_AREA &&
		    statement->function == counter->function && counter->function->declared.line) {
			site.file = counter->function->declared.file;
			site.line = counter->function->declared.line;
		}
		if (past_label != statement->address && statement->address != part.start &&
		    counter__is_at_label(counter, statement, block)) {
			if (counter__has_code_after(counter, statement, index)) {
				past_label = statement->address;
			} else {
				site.block = index - 1;
				site.count = block->fallen_into;
				site.in_doubt = !block->fallen_into;
			}
		}
		if (!site.count && counter__is_in_idle_copy(counter, statement, index))
			site.in_doubt = true;
		if (array__push(&counter->sites, site) ||
		    counter__add_calls(counter, statement->function, site.block))
			return -ENOMEM;
	}
	return 0;
}

static int counter__add_code(struct counter *counter, struct address_range part)
{
	struct program *program = counter->heat->program;

	for (const struct source_span *span = program__next_source(program, part.start);
	     span && span->start < part.end; span = program__next_source(program, span->end))
		if (span->function &&
		    source_function__outermost(span->function) == counter->function &&
		    counter__add_span(counter, span))
			return -ENOMEM;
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

static int compare_up_to(const struct site *a, const struct site *b, enum kinship kinship)
{
	const uint64_t keys[][2] = {
		{ (uintptr_t)a->function, (uintptr_t)b->function },
		{ (uintptr_t)a->file, (uintptr_t)b->file },
		{ a->line, b->line },
		{ a->discriminator, b->discriminator },
		{ b->evidence, a->evidence },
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
static struct sites group_at(const struct site *first, struct sites all, enum kinship kinship)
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

	for (const struct site *site = sites.first; site < sites.end; site++)
		counter->stamps[site->block] = in_set;
	for (const struct site *site = sites.first; site < sites.end; site++) {
		const struct block *block = &blocks->blocks.items[site->block];

		most = max_u64(most, site->count);
		if (counter->stamps[site->block] == done)
			continue;
		counter->stamps[site->block] = done;
		sum = count_add(sum, site->count);
		for (size_t i = block->first_edge; i < block->end_edge; i++) {
			const struct block_edge *edge = &blocks->edges.items[i];

			if (counter->stamps[edge->to] >= in_set &&
			    !blocks->blocks.items[edge->to].heads_loop)
				inside = count_add(inside, edge->count);
		}
	}
	return KNOB("K_MAX", 0) ? most : max_u64(most, sum - min_u64(sum, inside));
}

/* In an unrolled loop, each of the copies stands for all of them. */
static uint64_t most_passes(struct sites sites)
{
	uint64_t most = 0;

	for (const struct site *site = sites.first; site < sites.end; site++)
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

			if (KNOB("K_SUM", 0) && column.first->evidence == LINE_HAS_STATEMENT) {
				arrivals = 0;
				for (const struct site *site = column.first; site < column.end;
				     site++)
					arrivals += site->count;
			}
			count = max_u64(count, arrivals);
			line->least = min_u64(line->least, arrivals);
		}
		line->count =
			copies_differ ? count_add(line->count, count) : max_u64(line->count, count);
	}
}

/* Looks for a part of the line that a test in it seldom leads to, as in "if (!p) fail();". */
static void counter__find_rare_part(struct counter *counter, struct sites sites,
				    struct line_count *line)
{
	const struct blocks *blocks = &counter->blocks;
	size_t busy = ++counter->stamp, after_busy = ++counter->stamp;
	uint64_t limit = line->count / KNOB("K_RARE", 8);
	bool tests = false;

	for (const struct site *site = sites.first; site < sites.end; site++) {
		if (site->count <= limit || site->evidence == LINE_HAS_CALL)
			continue;
		tests |= site->evidence == LINE_HAS_BRANCH;
		line->busy_blocks += counter->stamps[site->block] != busy;
		counter->stamps[site->block] = busy;
	}
	for (const struct site *site = sites.first; site < sites.end; site++) {
		const struct block *block = &blocks->blocks.items[site->block];

		for (size_t i = block->first_edge; site->count > limit && i < block->end_edge; i++)
			counter->stamps[blocks->edges.items[i].to] = after_busy;
	}
	for (const struct site *site = sites.first; tests && site < sites.end; site++) {
		if (site->count > limit ||
		    (site->count && counter->stamps[site->block] != after_busy))
			continue;
		line->has_rare_part = true;
		line->rare = max_u64(line->rare, site->count);
	}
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

		counter__count(counter, best, limit, &line);
		counter__find_rare_part(counter, sites, &line);
		for (const struct site *site = sites.first; site < sites.end; site++) {
			line.weight = count_add(line.weight, site->weight);
			line.in_doubt |= site->in_doubt;
			if (site < best.end && site->count &&
			    counter->blocks.blocks.items[site->block].heads_loop &&
			    site->count >= line.count / 2)
				line.loops = true;
			if (site < best.end && site->count >= line.count &&
			    counter->vouched[site->block])
				line.shares_block = true;
		}
		line.in_doubt &= !line.count;
		if (array__push(lines, line))
			return -ENOMEM;
	}
	return 0;
}

static int counter__add_lines(struct counter *counter, line_counts *lines)
{
	const struct source_function *function = counter->function;
	struct sites all;

	for (size_t i = 0; i < function->nr_parts; i++)
		if (counter__add_code(counter, function->parts[i]))
			return -ENOMEM;
	for (size_t i = 0; i < function->nr_parts && function->origin->marks_statements; i++)
		if (counter__add_statements(counter, function->parts[i]))
			return -ENOMEM;
	if (!counter->sites.nr)
		return 0;
	array__sort(&counter->sites, compare_sites);
	all = (struct sites){ counter->sites.items, counter->sites.items + counter->sites.nr };
	for_each_group(line, all, SAME_LINE)
	{
		bool one = line.first->evidence == LINE_HAS_STATEMENT, code = false;

		for (const struct site *site = line.first; site < line.end; site++) {
			one &= site->block == line.first->block;
			code |= site->weight > 0;
		}
		if (one && code)
			counter->vouched[line.first->block] = true;
	}
	for_each_group(line, all,
		       SAME_LINE) if (counter__add_line(counter, line, lines)) return -ENOMEM;
	return 0;
}

int line_counts__add(line_counts *lines, const struct heat *heat,
		     const struct source_function *function, discriminator_fn discriminator)
{
	struct counter counter = { .heat = heat,
				   .function = function,
				   .discriminator = discriminator };
	int err = blocks__build(&counter.blocks, heat, function);

	counter.stamps = err ? NULL : calloc(counter.blocks.blocks.nr, sizeof(*counter.stamps));
	counter.vouched = calloc(counter.blocks.blocks.nr + 1, 1);
	err = counter.stamps && counter.vouched ? counter__add_lines(&counter, lines) : -ENOMEM;
	free(counter.vouched);
	free(counter.stamps);
	array__free(&counter.sites);
	map__free(&counter.lines_run);
	blocks__free(&counter.blocks);
	return err;
}

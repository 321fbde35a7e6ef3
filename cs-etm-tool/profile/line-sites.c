// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/line-sites.h"

/* How many statements or spans to look through for a neighbour. */
#define NEARBY 16

struct collector {
	const struct heat *heat;
	const struct source_function *function;
	const struct blocks *blocks;
	discriminator_fn discriminator;
	line_sites *sites;
	struct map lines_run; /* by function and line: those with an instruction that ran */
};

static struct line_site collector__site(const struct collector *collector,
					const struct source_function *function,
					const struct source_position *position, size_t block,
					enum line_evidence evidence)
{
	struct line_site site = {
		.function = source_function__whole(function),
		.file = position->file,
		.line = position->line,
		.evidence = evidence,
		.encoded = position->discriminator,
		.column = position->column,
		.block = block,
		.count = collector->blocks->blocks.items[block].count,
	};

	site.discriminator = collector->discriminator(site.encoded, &site.factor);
	return site;
}

/* The code of an inlined function is also that of the lines that call it. */
static int collector__add_calls(struct collector *collector, const struct source_function *function,
				size_t block)
{
	for (; function->caller; function = function->caller)
		if (!source_function__is_rejoined(function) &&
		    array__push(collector->sites,
				collector__site(collector, function->caller, &function->call, block,
						LINE_HAS_CALL)))
			return -ENOMEM;
	return 0;
}

static int collector__add_span(struct collector *collector, const struct source_span *span)
{
	const struct block *blocks = collector->blocks->blocks.items;
	size_t last = blocks__find(collector->blocks, span->end - 1);
	bool code_moves = collector->function->origin->marks_statements;

	for (size_t i = blocks__find(collector->blocks, span->start); i <= last; i++) {
		uint64_t start = max_u64(span->start, blocks[i].start);
		uint64_t end = i < last ? blocks[i + 1].start : span->end;
		bool branches = code_moves && heat__holds_branch(collector->heat, start, end);
		struct line_site site =
			collector__site(collector, span->function, &span->position, i,
					branches ? LINE_HAS_BRANCH : LINE_HAS_CODE);

		site.weight = count_multiply(site.count, end - start);
		if (site.count &&
		    !map__insert(&collector->lines_run, (uintptr_t)span->function, site.line))
			return -ENOMEM;
		if (array__push(collector->sites, site) ||
		    collector__add_calls(collector, span->function, i))
			return -ENOMEM;
	}
	return 0;
}

static bool same_line(const struct source_position *a, const struct source_position *b)
{
	return a->file == b->file && a->line == b->line;
}

static bool collector__is_at_label(const struct collector *collector,
				   const struct source_statement *statement,
				   const struct block *block)
{
	return block->start == statement->address && block->fallen_into < block->count &&
	       heat__falls_into(collector->heat, statement->address);
}

/*
 * A mark at a label's address may also be the last of the block before, which falls into it. It is
 * taken to be after the label if it, or an earlier one there, has code in the label's block.
 */
static bool collector__has_code_after(const struct collector *collector,
				      const struct source_statement *statement, size_t block)
{
	const struct blocks *blocks = collector->blocks;
	uint64_t end = block + 1 < blocks->blocks.nr ? blocks->blocks.items[block + 1].start : 0;
	const struct source_span *span =
		program__source(collector->heat->program, statement->address);

	for (int left = NEARBY; span && left; left--) {
		if (same_line(&span->position, &statement->position))
			return true;
		for (const struct source_function *inlined = span->function;
		     inlined && inlined->caller; inlined = inlined->caller)
			if (same_line(&inlined->call, &statement->position))
				return true;
		span = span->end < end ? program__source(collector->heat->program, span->end) :
					 NULL;
	}
	return false;
}

/* When GCC copies a tail, a statement that has no code may be marked in just one of the copies. */
static bool collector__is_in_idle_copy(const struct collector *collector,
				       const struct source_statement *statement, size_t block)
{
	const struct source_span *span =
		program__source(collector->heat->program, statement->address);

	return span &&
	       map__find(&collector->lines_run, (uintptr_t)span->function, span->position.line) &&
	       !collector__has_code_after(collector, statement, block);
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
static bool collector__was_hoisted(const struct collector *collector,
				   const struct source_statement *statements, size_t nr,
				   size_t index)
{
	const struct source_statement *statement = &statements[index];
	uint64_t branch = heat__next_test(collector->heat, statement->address);
	const struct source_span *test = program__source(collector->heat->program, branch);

	if (!test || !same_function(statement, test) ||
	    test->position.line >= statement->position.line)
		return false;
	for (size_t i = index + 1; i < nr && statements[i].address <= branch; i++)
		if (i - index > NEARBY || is_statement_of(&statements[i], test))
			return false;
	for (size_t back = 1; back <= index && back < NEARBY; back++)
		if (is_statement_of(statement - back, test))
			return heat__next_test(collector->heat, (statement - back)->address) ==
			       branch;
	return false;
}

static int collector__add_statements(struct collector *collector, struct address_range part)
{
	const struct source_statement *statements;
	size_t nr = program__statements(collector->heat->program, part, &statements);
	uint64_t past_label = 0;

	for (size_t i = 0; i < nr; i++) {
		const struct source_statement *statement = &statements[i];
		size_t index = blocks__find(collector->blocks, statement->address);
		const struct block *block = &collector->blocks->blocks.items[index];
		struct line_site site;

		if (!statement->function ||
		    source_function__outermost(statement->function) != collector->function)
			continue;
		site = collector__site(collector, statement->function, &statement->position, index,
				       LINE_HAS_STATEMENT);
		site.was_hoisted = collector__was_hoisted(collector, statements, nr, i);
		if (site.was_hoisted)
			site.evidence = LINE_HAS_CALL;
		/* An inlined copy starts at the line of the function's name, and this at its brace. */
		if (!i && part.start - collector->function->entry <= MAX_PATCH_AREA &&
		    statement->function == collector->function &&
		    collector->function->declared.line) {
			site.file = collector->function->declared.file;
			site.line = collector->function->declared.line;
		}
		if (past_label != statement->address && statement->address != part.start &&
		    collector__is_at_label(collector, statement, block)) {
			if (collector__has_code_after(collector, statement, index)) {
				past_label = statement->address;
			} else {
				site.block = index - 1;
				site.count = block->fallen_into;
				site.in_doubt = !block->fallen_into;
			}
		}
		if (!site.count && collector__is_in_idle_copy(collector, statement, index))
			site.in_doubt = true;
		if (array__push(collector->sites, site) ||
		    collector__add_calls(collector, statement->function, site.block))
			return -ENOMEM;
	}
	return 0;
}

static int collector__add_code(struct collector *collector, struct address_range part)
{
	struct program *program = collector->heat->program;

	for (const struct source_span *span = program__next_source(program, part.start);
	     span && span->start < part.end; span = program__next_source(program, span->end))
		if (span->function &&
		    source_function__outermost(span->function) == collector->function &&
		    collector__add_span(collector, span))
			return -ENOMEM;
	return 0;
}

int line_sites__add(line_sites *sites, const struct heat *heat,
		    const struct source_function *function, const struct blocks *blocks,
		    discriminator_fn discriminator)
{
	struct collector collector = { heat, function, blocks, discriminator, sites, {} };
	int err = 0;

	for (size_t i = 0; !err && i < function->nr_parts; i++)
		err = collector__add_code(&collector, function->parts[i]);
	for (size_t i = 0; !err && i < function->nr_parts && function->origin->marks_statements;
	     i++)
		err = collector__add_statements(&collector, function->parts[i]);
	map__free(&collector.lines_run);
	return err;
}

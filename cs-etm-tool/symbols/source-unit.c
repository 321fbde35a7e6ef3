// SPDX-License-Identifier: GPL-2.0
/*
 * A unit's code is cut wherever a line, a function or an inlined call starts or ends. Lines and
 * then functions, outermost first, are painted onto the pieces, and equal neighbours are joined.
 */
#include "cs-etm-tool/symbols/source-unit.h"

#include "cs-etm-tool/symbols/source-functions.h"
#include "cs-etm-tool/symbols/source-statements.h"

/* Sorting by address must keep the order of those at one address. */
struct numbered_statement {
	struct source_statement statement;
	size_t number;
};

struct loader {
	struct source_unit *unit;
	struct unit_context *context;
	ARRAY(struct source_span) rows;
	ARRAY(struct numbered_statement) statements;
	ARRAY(uint64_t) cuts;
};

static int loader__add_row(struct loader *loader, const struct line_row *row, uint64_t end)
{
	struct source_unit *unit = loader->unit;
	struct source_position position = {
		source_files__path(&loader->context->files, unit->root.cu, row->file),
		row->line,
		row->column,
		row->discriminator,
	};

	if (row->starts_statement && row->line &&
	    array__push(&loader->statements,
			(struct numbered_statement){ { row->address, position, NULL },
						     loader->statements.nr }))
		return -ENOMEM;
	if (row->address >= end)
		return 0;
	return array__push(&loader->rows,
			   (struct source_span){ row->address, end, position, NULL });
}

static int compare_statements(const void *left, const void *right)
{
	const struct numbered_statement *a = left, *b = right;

	return compare_u64(a->statement.address, b->statement.address) ?:
		       compare_u64(a->number, b->number);
}

/* Of several rows at one address, the last describes the instruction there. */
static int loader__read_lines(struct loader *loader)
{
	struct source_origin *origin = &loader->unit->origin;
	struct line_row row, last = { .ends_sequence = true };
	struct line_table table;
	bool kept = false;

	unit__open_lines(loader->unit->root.cu, &table);
	for (; line_table__next(&table, &row); last = row) {
		/* A statement's row of its own, and then that of the instruction. */
		if (last.starts_statement && !row.starts_statement && row.address == last.address &&
		    !strncmp(origin->producer, "GNU ", 4))
			origin->marks_statements = true;
		if (last.ends_sequence)
			kept = program__kept_code_at(loader->context->program, row.address);
		else if (kept && !(row.ends_sequence && row.address == last.address) &&
			 loader__add_row(loader, &last, row.address))
			return -ENOMEM;
	}
	array__sort(&loader->rows, compare_starts);
	array__sort(&loader->statements, compare_statements);
	array_for_each(numbered, &loader->statements)
		if (array__push(&loader->unit->statements, numbered->statement))
			return -ENOMEM;
	return 0;
}

static int loader__cut_around(struct loader *loader, uint64_t start, uint64_t end)
{
	return array__push(&loader->cuts, start) ?: array__push(&loader->cuts, end);
}

static int loader__cut(struct loader *loader)
{
	int err = 0;

	array_for_each(row, &loader->rows)
		err = err ?: loader__cut_around(loader, row->start, row->end);
	array_for_each(range, &loader->unit->ranges)
		err = err ?: loader__cut_around(loader, range->start, range->end);
	array_for_each(function, &loader->unit->functions)
		for (size_t i = 0; !err && i < (*function)->nr_parts; i++)
			err = loader__cut_around(loader, (*function)->parts[i].start,
						 (*function)->parts[i].end);
	array__sort(&loader->cuts, compare_starts);
	return err;
}

/* Makes a span of each piece that has a line and belongs to this unit. */
static int loader__paint_lines(struct loader *loader)
{
	struct source_unit *unit = loader->unit;

	if (!loader->rows.items || !unit->ranges.items)
		return 0;
	for (size_t i = 1; i < loader->cuts.nr; i++) {
		struct source_span piece = { .start = loader->cuts.items[i - 1],
					     .end = loader->cuts.items[i] };
		size_t row, range;

		if (piece.start == piece.end)
			continue;
		row = array__count_up_to(&loader->rows, piece.start);
		range = array__count_up_to(&unit->ranges, piece.start);
		if (!row || loader->rows.items[row - 1].end <= piece.start || !range ||
		    unit->ranges.items[range - 1].end <= piece.start)
			continue;
		piece.position = loader->rows.items[row - 1].position;
		if (array__push(&unit->spans, piece))
			return -ENOMEM;
	}
	return 0;
}

static void source_unit__paint_functions(struct source_unit *unit)
{
	struct source_span *spans = unit->spans.items;
	/* Functions nest, so each span takes a few coats, unless the DWARF is damaged. */
	size_t coats = unit->spans.nr * MAX_DIE_DEPTH;

	array_for_each(function, &unit->functions) {
		for (size_t n = 0; n < (*function)->nr_parts; n++) {
			struct address_range part = (*function)->parts[n];
			size_t i = array__count_leading(span, &unit->spans, span->start < part.end);

			for (; coats && i && spans[i - 1].start >= part.start; coats--, i--)
				spans[i - 1].function = *function;
		}
	}
}

static void source_unit__join_spans(struct source_unit *unit)
{
	struct source_span *last = NULL;
	size_t nr = 0;

	array_for_each(span, &unit->spans) {
		if (last && last->end == span->start && last->function == span->function &&
		    last->position.file == span->position.file &&
		    last->position.line == span->position.line &&
		    last->position.column == span->position.column &&
		    last->position.discriminator == span->position.discriminator) {
			last->end = span->end;
			continue;
		}
		last = &unit->spans.items[nr++];
		*last = *span;
	}
	unit->spans.nr = nr;
}

int source_unit__load(struct source_unit *unit, struct unit_context *context)
{
	struct loader loader = { .unit = unit, .context = context };
	int err;

	unit->loaded = true;
	err = source_unit__read_functions(unit, context);
	err = err ?: loader__read_lines(&loader);
	err = err ?: loader__cut(&loader);
	err = err ?: loader__paint_lines(&loader);
	if (context->files.out_of_memory)
		err = -ENOMEM;
	if (err)
		array__free(&unit->spans);
	source_unit__paint_functions(unit);
	source_unit__join_spans(unit);
	array__free(&loader.rows);
	array__free(&loader.statements);
	array__free(&loader.cuts);
	return err ?: source_unit__place_statements(unit);
}

void source_unit__free(struct source_unit *unit)
{
	array_for_each(function, &unit->functions) {
		free((*function)->parts);
		free(*function);
	}
	array__free(&unit->functions);
	array__free(&unit->spans);
	array__free(&unit->statements);
	array__free(&unit->ranges);
	split_unit__close(&unit->split);
}

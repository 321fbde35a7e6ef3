// SPDX-License-Identifier: GPL-2.0
/*
 * GCC starts many statements at one address, and they may be of several inlined calls: DWARF says
 * only that each lies in or at the edge of a range of its own. Of the functions that touch the
 * address, a statement goes to the one whose text holds its line.
 */
#include "cs-etm-tool/symbols/source-statements.h"

/* How far back to look among the statements of one address. */
#define MAX_NEIGHBOURS 64

struct placer {
	struct source_unit *unit;
	struct map lines_with_code; /* by the definition of a function, and the line */
	uint64_t *scores;	    /* of each statement's function so far */
	size_t budget;
};

static uint64_t definition_of(const struct source_function *function)
{
	return hash_pair((uintptr_t)function->declared.file, function->declared.line);
}

/* Whether @function was entered at the statement's address, by the time of the statement. */
static bool was_entered(const struct placer *placer, size_t index,
			const struct source_function *function)
{
	const struct source_statement *statement = &placer->unit->statements.items[index];

	for (size_t back = 0; back <= index && back < MAX_NEIGHBOURS; back++) {
		const struct source_statement *earlier = statement - back;

		if (earlier->address != statement->address)
			break;
		if (earlier->position.file == function->declared.file &&
		    earlier->position.line == function->declared.line)
			return true;
	}
	return false;
}

/* 0 if the statement cannot be of @function. */
static uint64_t placer__score(const struct placer *placer, size_t index,
			      const struct source_function *function)
{
	const struct source_statement *statement = &placer->unit->statements.items[index];
	uint64_t has_code, right_call;

	if (statement->position.file != function->declared.file ||
	    statement->position.line < function->declared.line)
		return 0;
	/* The text of a lambda lies inside that of its function, so the nearest start may mislead. */
	has_code = !!map__find(&placer->lines_with_code, definition_of(function),
			       statement->position.line);
	/* One call of a function may end where the next begins. */
	right_call =
		was_entered(placer, index, function) == (function->entry == statement->address);
	return has_code << 34 | (uint64_t)function->declared.line << 2 | right_call << 1 | 1;
}

static void placer__offer(struct placer *placer, const struct source_function *function,
			  struct address_range part)
{
	const struct source_function *outermost = source_function__outermost(function);
	struct source_unit *unit = placer->unit;

	for (size_t i = array__count_leading(each, &unit->statements, each->address < part.start);
	     placer->budget && i < unit->statements.nr &&
	     unit->statements.items[i].address <= part.end;
	     i++, placer->budget--) {
		struct source_statement *statement = &unit->statements.items[i];
		uint64_t score = placer__score(placer, i, function);

		if (score && score >= placer->scores[i] && statement->function &&
		    source_function__outermost(statement->function) == outermost) {
			placer->scores[i] = score;
			statement->function = function;
		}
	}
}

static int placer__place(struct placer *placer)
{
	const struct source_unit *unit = placer->unit;

	array_for_each(span, &unit->spans)
		if (span->function &&
		    !map__insert(&placer->lines_with_code, definition_of(span->function),
				 span->position.line))
			return -ENOMEM;
	placer->scores = calloc(unit->statements.nr + 1, sizeof(*placer->scores));
	if (!placer->scores)
		return -ENOMEM;
	array_for_each(function, &unit->functions)
		for (size_t i = 0; i < (*function)->nr_parts; i++)
			placer__offer(placer, *function, (*function)->parts[i]);
	return 0;
}

int source_unit__place_statements(struct source_unit *unit)
{
	/* Functions nest, so few touch one address, unless the DWARF is damaged. */
	struct placer placer = { .unit = unit, .budget = unit->statements.nr * MAX_DIE_DEPTH };
	int err;

	array_for_each(statement, &unit->statements) {
		const struct source_span *span = source_unit__span_after(unit, statement->address);

		if (span && span->start <= statement->address)
			statement->function = span->function;
	}
	err = unit->origin.marks_statements ? placer__place(&placer) : 0;
	map__free(&placer.lines_with_code);
	free(placer.scores);
	return err;
}

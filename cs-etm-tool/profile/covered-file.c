// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/covered-file.h"

#include "cs-etm-tool/profile/profile.h"
#include "cs-etm-tool/symbols/sorted.h"

/* Whether a line that no copy is known to have run may have run all the same. */
static bool may_have_run(const struct covered_line *line, const struct map *nr_ran)
{
	const struct map_entry *ran = map__find(nr_ran, line->definition, 0);

	/* Unless it has a mark, it may have run in a copy that has no code left of it. */
	return line->in_doubt || (!line->is_statement && ran && line->witnesses < ran->value);
}

static void covered_file__join_lines(struct covered_file *file, const struct map *nr_ran)
{
	struct covered_line *last = NULL;
	size_t nr = 0;

	array__sort(&file->lines, compare_starts);
	array_for_each(line, &file->lines) {
		if (!last || last->line != line->line) {
			last = &file->lines.items[nr++];
			*last = *line;
			continue;
		}
		/* Where no function is known, copies cannot be told from pieces of one. */
		last->count = line->definition ? count_add(last->count, line->count) :
						 max_u64(last->count, line->count);
		last->in_doubt |= line->in_doubt;
		last->is_statement |= line->is_statement;
		last->witnesses += line->witnesses;
	}
	file->lines.nr = nr;
	nr = 0;
	array_for_each(line, &file->lines)
		if (line->count || !may_have_run(line, nr_ran))
			file->lines.items[nr++] = *line;
	file->lines.nr = nr;
}

static int compare_function_names(const void *left, const void *right)
{
	const struct covered_function *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare_u64(a->line, b->line);
}

static int compare_function_lines(const void *left, const void *right)
{
	const struct covered_function *a = left, *b = right;

	return compare_u64(a->line, b->line) ?: strcmp(a->name, b->name);
}

static void covered_file__join_functions(struct covered_file *file)
{
	struct covered_function *last = NULL;
	size_t nr = 0;

	array__sort(&file->functions, compare_function_names);
	array_for_each(function, &file->functions) {
		if (!last || compare_function_names(last, function)) {
			function->has_namesake = last && !strcmp(last->name, function->name);
			last = &file->functions.items[nr++];
			*last = *function;
		} else {
			last->calls = count_add(last->calls, function->calls);
			last->ran |= function->ran;
		}
	}
	file->functions.nr = nr;
	/* Trace can begin, and an inlined copy be entered, past the first instruction. */
	array_for_each(function, &file->functions)
		function->calls = max_u64(function->calls, function->ran);
	array__sort(&file->functions, compare_function_lines);
}

static int compare_branches(const void *left, const void *right)
{
	const struct covered_branch *a = left, *b = right;

	return compare_u64(a->line, b->line) ?: compare_u64(a->address, b->address);
}

/* The first line at or after @number, by its index. */
static size_t covered_file__find(const struct covered_file *file, uint64_t number)
{
	return array__count_leading(line, &file->lines, line->line < number);
}

/* The line that names a function ran when the function was called. */
static int covered_file__add_first_lines(struct covered_file *file)
{
	size_t nr_listed = file->lines.nr;
	int err = 0;

	for (size_t i = 0, at = 0; !err && i < file->functions.nr; i++) {
		const struct covered_function *function = &file->functions.items[i];
		struct covered_line *line = NULL;

		while (at < nr_listed && file->lines.items[at].line < function->line)
			at++;
		if (at < nr_listed && file->lines.items[at].line == function->line)
			line = &file->lines.items[at];
		else if (i && function[-1].line == function->line)
			line = array__last(&file->lines);
		if (line)
			line->count = max_u64(line->count, function->calls);
		else
			err = array__push(&file->lines,
					  (struct covered_line){ .line = function->line,
								 .count = function->calls });
	}
	array__sort(&file->lines, compare_starts);
	return err;
}

/*
 * genhtml takes a function to reach to the next, and refuses one that was never called but has a
 * line that ran. That is so of a lambda, for the function around it goes on: it is left out.
 */
static void covered_file__drop_nested_functions(struct covered_file *file)
{
	struct covered_function *functions = file->functions.items;
	size_t kept = file->functions.nr, at = file->lines.nr;
	bool ran = false; /* some line between here and the next function that is kept */

	for (size_t end = kept, first; end; end = first) {
		uint64_t line = functions[end - 1].line;
		bool called = false;

		for (first = end; first && functions[first - 1].line == line; first--)
			called |= functions[first - 1].calls > 0;
		for (; at && file->lines.items[at - 1].line >= line; at--)
			ran |= file->lines.items[at - 1].count > 0;
		if (ran && !called)
			continue;
		while (end > first)
			functions[--kept] = functions[--end];
		ran = false;
	}
	file->functions.nr -= kept;
	if (kept)
		memmove(functions, functions + kept, file->functions.nr * sizeof(*functions));
}

/* A line's branches are left out unless they bear out its verdict. */
static void covered_file__drop_stray_branches(struct covered_file *file)
{
	struct covered_branch *branches = file->branches.items;
	size_t nr = 0;

	for (size_t first = 0, end; first < file->branches.nr; first = end) {
		uint64_t number = branches[first].line;
		size_t index = covered_file__find(file, number);
		bool reached = false;

		for (end = first; end < file->branches.nr && branches[end].line == number; end++)
			reached |= branches[end].taken || branches[end].not_taken;
		if (index == file->lines.nr || file->lines.items[index].line != number ||
		    reached != (file->lines.items[index].count > 0))
			continue;
		while (first < end)
			branches[nr++] = branches[first++];
	}
	file->branches.nr = nr;
}

int covered_file__settle(struct covered_file *file, const struct map *nr_ran)
{
	covered_file__join_lines(file, nr_ran);
	covered_file__join_functions(file);
	if (covered_file__add_first_lines(file))
		return -ENOMEM;
	covered_file__drop_nested_functions(file);
	array__sort(&file->branches, compare_branches);
	covered_file__drop_stray_branches(file);
	return 0;
}

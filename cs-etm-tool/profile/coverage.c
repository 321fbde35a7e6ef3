// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/coverage.h"

#include <elf.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/symbols/disassembler.h"

struct builder {
	struct coverage *coverage;
	const struct heat *heat;
	struct disassembler *disassembler; /* NULL if the code is not Arm's */
	struct map files_by_pointer;
	struct key_map files_by_path;
	struct map copies; /* of functions: whether any of its code ran */
	struct map loops;  /* how often a function jumped back to its own start */
};

/* Units reach one header by many paths. Only the file system can tell what ".." leads to. */
static char *canonical_path(const char *path)
{
	char *real = strstr(path, "./") || strstr(path, "//") ? realpath(path, NULL) : NULL;

	return real ?: strdup(path);
}

static struct covered_file *coverage__add_file(struct coverage *coverage, const char *path)
{
	struct covered_file *file = calloc(1, sizeof(*file) + strlen(path) + 1);

	if (!file || array__push(&coverage->files, file)) {
		free(file);
		return NULL;
	}
	memcpy(file->path, path, strlen(path) + 1);
	return file;
}

static struct covered_file *builder__file_at(struct builder *builder, const char *path)
{
	struct key_entry *entry = key_map__insert_string(&builder->files_by_path, path);

	if (entry && !entry->pointer)
		entry->pointer = coverage__add_file(builder->coverage, path);
	return entry ? entry->pointer : NULL;
}

static struct covered_file *builder__file(struct builder *builder, const char *name)
{
	struct map_entry *entry = map__insert(&builder->files_by_pointer, (uintptr_t)name, 0);
	char *path = entry && !entry->pointer ? canonical_path(name) : NULL;

	if (path)
		entry->pointer = builder__file_at(builder, path);
	free(path);
	return entry ? entry->pointer : NULL;
}

static bool is_known(const struct source_position *position)
{
	return position->line && *position->file;
}

static int builder__add_branches(struct builder *builder, struct covered_file *file,
				 const struct source_span *span)
{
	struct program *program = builder->heat->program;
	struct disassembly decoded;

	for (uint64_t address = span->start; address < span->end; address += decoded.size) {
		struct covered_branch branch = { .line = span->position.line, .address = address };
		size_t size;
		const uint8_t *code = program__code(program, address, &size);
		uint64_t reached;

		decoded.size = 2;
		if (code && program__is_data(program, address))
			continue;
		if (!disassembler__decode(builder->disassembler, program__isa(program, address),
					  address, code, size, &decoded))
			break;
		if (!decoded.is_conditional_branch)
			continue;
		reached = heat__at(builder->heat, address);
		branch.taken = heat__taken(builder->heat, address);
		branch.not_taken = reached - min_u64(reached, branch.taken);
		if (array__push(&file->branches, branch))
			return -ENOMEM;
	}
	return 0;
}

static int builder__add_span(struct builder *builder, const struct source_span *span)
{
	struct covered_line line = {
		.line = span->position.line,
		.count = heat__over(builder->heat, span->start, span->end).max,
		.copy = span->function,
	};
	struct covered_file *file;

	for (const struct source_function *copy = span->function; copy; copy = copy->caller) {
		struct map_entry *entry = map__insert(&builder->copies, (uintptr_t)copy, 0);

		if (!entry)
			return -ENOMEM;
		entry->value |= line.count > 0;
	}
	if (!is_known(&span->position))
		return 0;
	file = builder__file(builder, span->position.file);
	if (!file || array__push(&file->lines, line))
		return -ENOMEM;
	return builder->disassembler ? builder__add_branches(builder, file, span) : 0;
}

static int builder__find_loops(struct builder *builder)
{
	array_for_each(branch, &builder->heat->branches) {
		const struct source_function *callee = heat__callee(builder->heat, branch);
		struct map_entry *entry;

		if (!callee || !heat__is_loop(builder->heat, branch, callee))
			continue;
		entry = map__insert(&builder->loops, (uintptr_t)callee, 0);
		if (!entry)
			return -ENOMEM;
		entry->value = count_add(entry->value, branch->count);
	}
	return 0;
}

/* Signal handlers and threads start without a branch, so the first instruction is what counts. */
static uint64_t builder__calls(const struct builder *builder, const struct source_function *copy)
{
	const struct map_entry *loops = map__find(&builder->loops, (uintptr_t)copy, 0);
	const struct symbol *symbol = program__symbol(builder->heat->program, copy->entry);
	uint64_t count = heat__at(builder->heat, copy->entry);

	/* A part that GCC split off is entered from the head, which has been counted. */
	if (source_function__is_rejoined(copy) ||
	    (!copy->caller && symbol && strstr(symbol->name, ".part.")))
		return 0;
	return count - min_u64(count, loops ? loops->value : 0);
}

static int builder__add_functions(struct builder *builder)
{
	for (size_t i = 0; i < builder->copies.room; i++) {
		const struct map_entry *entry = &builder->copies.entries[i];
		const struct source_function *copy = (const void *)(uintptr_t)entry->a;
		struct covered_function function;
		struct covered_file *file;

		if (!entry->used || !*copy->name || !is_known(&copy->declared))
			continue;
		function = (struct covered_function){
			.name = copy->name,
			.line = copy->declared.line,
			.calls = builder__calls(builder, copy),
			.ran = entry->value,
		};
		file = builder__file(builder, copy->declared.file);
		if (!file || array__push(&file->functions, function))
			return -ENOMEM;
	}
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct covered_line *a = left, *b = right;

	if (a->line != b->line)
		return compare_u64(a->line, b->line);
	return compare_u64((uintptr_t)a->copy, (uintptr_t)b->copy) ?:
								     compare_u64(b->count, a->count);
}

/* In each copy of its function, a line ran as often as the busiest of its instructions. */
static void covered_file__join_lines(struct covered_file *file)
{
	struct covered_line *last = NULL;
	size_t nr = 0;

	array__sort(&file->lines, compare_lines);
	array_for_each(line, &file->lines) {
		if (!last || last->line != line->line) {
			last = &file->lines.items[nr++];
			*last = *line;
		} else if (last->copy != line->copy) {
			last->copy = line->copy;
			last->count = count_add(last->count, line->count);
		}
	}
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
		if (!last || strcmp(last->name, function->name)) {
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

static int compare_files(const void *a, const void *b)
{
	return strcmp((*(struct covered_file *const *)a)->path,
		      (*(struct covered_file *const *)b)->path);
}

/* Returns whether any line ran. */
static bool coverage__settle(struct coverage *coverage)
{
	bool ran = false;

	array__sort(&coverage->files, compare_files);
	array_for_each(file, &coverage->files) {
		covered_file__join_lines(*file);
		covered_file__join_functions(*file);
		array__sort(&(*file)->branches, compare_branches);
		array_for_each(line, &(*file)->lines)
			ran |= line->count > 0;
	}
	return ran;
}

static int builder__start_disassembler(struct builder *builder)
{
	struct program *program = builder->heat->program;
	const struct source_span *first = program__next_source(program, 0);
	const char *obstacle = NULL;
	size_t size;
	int err = 0;

	if (program__machine(program) != EM_AARCH64 && program__machine(program) != EM_ARM)
		obstacle = "it is not an Arm program";
	else if (first && !program__code(program, first->start, &size))
		obstacle = "this file holds no code";
	else if ((err = disassembler__new(&builder->disassembler)) == -ELIBACC)
		obstacle = "the capstone library is not installed";
	if (obstacle)
		message("%s: branch coverage is left out: %s", program__path(program), obstacle);
	return obstacle ? 0 : err;
}

int coverage__build(struct coverage *coverage, const struct heat *heat)
{
	struct builder builder = { .coverage = coverage, .heat = heat };
	int err;

	*coverage = (struct coverage){};
	err = builder__start_disassembler(&builder);
	for (const struct source_span *span = program__next_source(heat->program, 0); span && !err;
	     span = program__next_source(heat->program, span->end))
		err = builder__add_span(&builder, span);
	err = err ?: program__load_source(heat->program);
	err = err ?: builder__find_loops(&builder);
	err = err ?: builder__add_functions(&builder);
	disassembler__delete(builder.disassembler);
	map__free(&builder.files_by_pointer);
	key_map__free(&builder.files_by_path, NULL);
	map__free(&builder.copies);
	map__free(&builder.loops);
	return err || coverage__settle(coverage) ? err : heat__fail_empty(heat);
}

void coverage__free(struct coverage *coverage)
{
	array_for_each(file, &coverage->files) {
		array__free(&(*file)->lines);
		array__free(&(*file)->functions);
		array__free(&(*file)->branches);
		free(*file);
	}
	array__free(&coverage->files);
}

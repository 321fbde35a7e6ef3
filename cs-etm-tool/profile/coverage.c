// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/coverage.h"

#include <elf.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/line-counts.h"
#include "cs-etm-tool/symbols/disassembler.h"

/* Of one copy of a line. */
enum verdict {
	NO_OPINION,
	IN_DOUBT, /* it may have run */
	CERTAIN,
};

struct builder {
	struct coverage *coverage;
	const struct heat *heat;
	struct disassembler *disassembler; /* NULL if the code is not Arm's */
	struct map files_by_pointer;
	struct key_map files_by_path;
	struct map copies;  /* of functions: whether any of it ran */
	struct map nr_ran;  /* by the definition of a function: how many copies of it ran */
	struct map entries; /* by copy: how often it was entered, if marks tell */
	struct map loops;   /* how often a function jumped back to its own start */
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

static uint64_t definition_of(const struct source_function *copy)
{
	return hash_pair((uintptr_t)copy->declared.file, copy->declared.line);
}

static int builder__note_copies(struct builder *builder, const struct source_function *copy,
				bool ran)
{
	for (; copy; copy = copy->caller) {
		struct map_entry *entry = map__insert(&builder->copies, (uintptr_t)copy, 0);

		if (!entry)
			return -ENOMEM;
		if (!ran || entry->value)
			continue;
		entry->value = true;
		if (source_function__is_rejoined(copy))
			continue;
		entry = map__insert(&builder->nr_ran, definition_of(copy), 0);
		if (!entry)
			return -ENOMEM;
		entry->value++;
	}
	return 0;
}

static int builder__add_line(struct builder *builder, const char *path, struct covered_line line)
{
	struct covered_file *file;

	if (!line.line || !*path)
		return 0;
	file = builder__file(builder, path);
	return file ? array__push(&file->lines, line) : -ENOMEM;
}

/* GCC computes ahead what may not be needed, so there an instruction that ran proves nothing. */
static enum verdict judge(const struct line_count *line)
{
	if (!line->function->origin->marks_statements)
		return line->evidence == LINE_HAS_CALL ? NO_OPINION : CERTAIN;
	if (line->in_doubt)
		return IN_DOUBT;
	if (line->evidence >= LINE_HAS_BRANCH)
		return !line->count && line->weight ? IN_DOUBT : CERTAIN;
	return line->count ? IN_DOUBT : NO_OPINION;
}

static bool builder__ran(const struct builder *builder, const struct source_function *copy)
{
	const struct map_entry *entry = map__find(&builder->copies, (uintptr_t)copy, 0);

	return entry && entry->value;
}

/* An inlined copy may have several ways in, which GCC marks with the function's first line. */
static int builder__note_entries(struct builder *builder, const struct line_count *first_line)
{
	struct map_entry *entry =
		map__insert(&builder->entries, (uintptr_t)first_line->function, 0);

	if (entry)
		entry->value = first_line->least;
	return entry ? 0 : -ENOMEM;
}

static int builder__add_function(struct builder *builder, const struct source_function *function)
{
	line_counts lines = {};
	int err = line_counts__add(&lines, builder->heat, function, no_discriminator);

	array_for_each(each, &lines)
		err = err   ?:
			      builder__note_copies(builder, each->function,
						   each->count && judge(each) == CERTAIN);
	array_for_each(each, &lines) {
		enum verdict verdict = judge(each);
		struct covered_line line = {
			.line = each->line,
			.count = verdict == CERTAIN ? each->count : 0,
			.in_doubt = verdict == IN_DOUBT,
			.is_statement = each->evidence == LINE_HAS_STATEMENT,
			.definition = definition_of(each->function),
			.witnesses = builder__ran(builder, each->function),
		};

		if (line.is_statement && each->line == each->function->declared.line)
			err = err ?: builder__note_entries(builder, each);
		if (!err && verdict != NO_OPINION)
			err = builder__add_line(builder, each->file, line);
	}
	array__free(&lines);
	return err ?: builder__note_copies(builder, function, false);
}

static int builder__add_span(struct builder *builder, const struct source_span *span)
{
	const struct source_function *function =
		span->function ? source_function__outermost(span->function) : NULL;
	struct covered_line line = { .line = span->position.line };
	struct covered_file *file;
	int err = 0;

	if (!function) {
		line.count = heat__most(builder->heat, span->start, span->end);
		err = builder__add_line(builder, span->position.file, line);
	} else if (!map__find(&builder->copies, (uintptr_t)function, 0)) {
		err = builder__add_function(builder, function);
	}
	if (err || !builder->disassembler || !is_known(&span->position))
		return err;
	file = builder__file(builder, span->position.file);
	return file ? builder__add_branches(builder, file, span) : -ENOMEM;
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
	const struct map_entry *entries = map__find(&builder->entries, (uintptr_t)copy, 0);
	uint64_t count = heat__at(builder->heat, copy->entry);

	/* A part that GCC split off is entered from the head, which has been counted. */
	if (source_function__is_rejoined(copy) || source_function__is_split_off(copy))
		return 0;
	if (copy->caller && entries)
		return entries->value;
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
			.calls = entry->value ? builder__calls(builder, copy) : 0,
			.ran = entry->value,
		};
		file = builder__file(builder, copy->declared.file);
		if (!file || array__push(&file->functions, function))
			return -ENOMEM;
	}
	return 0;
}

static int compare_files(const void *a, const void *b)
{
	return strcmp((*(struct covered_file *const *)a)->path,
		      (*(struct covered_file *const *)b)->path);
}

static int builder__settle(struct builder *builder)
{
	bool ran = false;

	array__sort(&builder->coverage->files, compare_files);
	array_for_each(file, &builder->coverage->files) {
		if (covered_file__settle(*file, &builder->nr_ran))
			return -ENOMEM;
		array_for_each(line, &(*file)->lines)
			ran |= line->count > 0;
	}
	return ran ? 0 :
		     fail(-ENODATA, "%s: no source line is known to have run",
			  program__path(builder->heat->program));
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
	err = err ?: builder__settle(&builder);
	disassembler__delete(builder.disassembler);
	map__free(&builder.files_by_pointer);
	key_map__free(&builder.files_by_path, NULL);
	map__free(&builder.copies);
	map__free(&builder.nr_ran);
	map__free(&builder.entries);
	map__free(&builder.loops);
	return err;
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

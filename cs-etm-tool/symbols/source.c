// SPDX-License-Identifier: GPL-2.0
/* Opening a program's DWARF, and finding the compilation unit that holds an address. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>

#include "cs-etm-tool/symbols/jit.h"
#include "cs-etm-tool/symbols/source-functions.h"

struct unit_range {
	struct address_range range;
	size_t unit;
};

struct source {
	struct unit_context context;
	const struct elf_file *file;
	Dwarf *dwarf;
	struct dwarf_file linked; /* holds @dwarf, unless the program is a module */
	Dwfl *relocator;	  /* holds that of a module */
	/* What dwz found common to several programs. */
	struct elf_file shared_file;
	struct dwarf_file shared;
	ARRAY(struct source_unit) units;
	ARRAY(struct unit_range) ranges; /* sorted and disjoint */
};

static int give_module(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
		       char **path, Elf **elf)
{
	const struct source *source = *context;

	(void)module, (void)name, (void)base, (void)path;
	*elf = dwarf_file__open_elf(source->context.program, source->file);
	return -1;
}

static int give_no_debug_file(Dwfl_Module *module, void **context, const char *name,
			      Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
			      char **path)
{
	(void)module, (void)context, (void)name, (void)base;
	(void)file, (void)link, (void)crc, (void)path;
	return -1;
}

static int give_section_address(Dwfl_Module *module, void **context, const char *name,
				Dwarf_Addr base, const char *section, GElf_Word index,
				const GElf_Shdr *header, Dwarf_Addr *address)
{
	const struct source *source = *context;

	(void)module, (void)name, (void)base, (void)section;
	*address = program__section_address(source->context.program, index, header);
	return 0;
}

/* A module's DWARF is not linked yet: libdwfl applies its relocations, at our addresses. */
static Dwarf *source__relocate(struct source *source)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = give_module,
		.find_debuginfo = give_no_debug_file,
		.section_address = give_section_address,
	};
	Dwfl_Module *module;
	Dwarf_Addr bias;
	void **context;

	source->relocator = dwfl_begin(&callbacks);
	module =
		source->relocator ? dwfl_report_module(source->relocator, "", 0, UINT32_MAX) : NULL;
	if (!module || dwfl_report_end(source->relocator, NULL, NULL))
		return NULL;
	dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = source;
	return dwfl_module_getdwarf(module, &bias);
}

/* libdw finds this file by its path on its own, but knows nothing of --symfs or of servers. */
static void source__open_shared(struct source *source)
{
	const char *name;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(source->dwarf, &name, &id);

	if (id_size <= 0 ||
	    !find_debug_file(&source->context.program->paths, (struct build_id){ id, id_size },
			     &source->shared_file))
		return;
	dwarf_file__open(&source->shared, source->context.program, &source->shared_file);
	if (source->shared.dwarf)
		dwarf_setalt(source->dwarf, source->shared.dwarf);
}

static int source__add_unit(struct source *source, struct source_unit *unit)
{
	struct unit_range part = { .unit = source->units.nr };
	struct range_cursor cursor = {};

	while (die__next_range(&unit->root, source->context.program, &cursor, &part.range))
		if (part.range.start < part.range.end && array__push(&source->ranges, part))
			return -ENOMEM;
	return array__push(&source->units, *unit);
}

static int compare_unit_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return compare_u64(a->range.start, b->range.start) ?: compare_u64(a->unit, b->unit);
}

/* Every unit that had a copy of a C++ inline function claims the one that was kept: the first's. */
static int source__share_out_ranges(struct source *source)
{
	uint64_t covered = 0;
	size_t nr = 0;

	array__sort(&source->ranges, compare_unit_ranges);
	array_for_each(part, &source->ranges) {
		if (part->range.end <= covered)
			continue;
		part->range.start = max_u64(part->range.start, covered);
		covered = part->range.end;
		if (array__push(&source->units.items[part->unit].ranges, part->range))
			return -ENOMEM;
		source->ranges.items[nr++] = *part;
	}
	source->ranges.nr = nr;
	return nr ? 0 : -ENODATA;
}

static int source__open(struct source *source)
{
	struct source_unit unit = {};
	Dwarf_CU *cursor = NULL;
	uint8_t type;

	source->file = program__file_with(source->context.program, elf_file__has_lines);
	if (!source->file)
		return -ENODATA;
	if (source->file->header.e_type == ET_REL)
		source->dwarf = source__relocate(source);
	else if (dwarf_file__open(&source->linked, source->context.program, source->file) ==
		 -ENOMEM)
		return -ENOMEM;
	else
		source->dwarf = source->linked.dwarf;
	if (!source->dwarf)
		return -ENODATA;
	source__open_shared(source);
	while (!dwarf_get_units(source->dwarf, cursor, &cursor, NULL, &type, &unit.root, NULL)) {
		if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_split_compile)
			continue;
		if (source__add_unit(source, &unit))
			return -ENOMEM;
	}
	return source__share_out_ranges(source);
}

void source__delete(struct source *source)
{
	if (!source)
		return;
	array_for_each(unit, &source->units)
		source_unit__free(unit);
	array__free(&source->units);
	array__free(&source->ranges);
	source_files__free(&source->context.files);
	dwarf_file__close(&source->context.package.file);
	dwfl_end(source->relocator);
	dwarf_file__close(&source->linked);
	dwarf_file__close(&source->shared);
	elf_file__close(&source->shared_file);
	free(source);
}

int program__load_source(struct program *program)
{
	if (program__is_jitdump(program))
		return program__load_jit_source(program);
	if (program->source || program->source_error)
		return program->source_error;
	program->source = calloc(1, sizeof(*program->source));
	if (program->source)
		program->source->context.program = program;
	program->source_error = program->source ? source__open(program->source) : -ENOMEM;
	return program->source_error;
}

static const struct source_unit *source__unit(struct source *source, const struct unit_range *part)
{
	struct source_unit *unit = &source->units.items[part->unit];

	if (!unit->loaded)
		source->context.program->source_error = source_unit__load(unit, &source->context);
	return unit;
}

/* NULL if no unit holds @address. */
static const struct source_unit *program__unit(struct program *program, uint64_t address)
{
	struct source *source;
	size_t nr;

	if (program__is_jitdump(program) || program__load_source(program))
		return NULL;
	source = program->source;
	nr = array__count_up_to(&source->ranges, address);
	if (!nr || source->ranges.items[nr - 1].range.end <= address)
		return NULL;
	return source__unit(source, &source->ranges.items[nr - 1]);
}

const struct source_span *program__source(struct program *program, uint64_t address)
{
	const struct source_unit *unit = program__unit(program, address);
	const struct source_span *span = unit ? source_unit__span_after(unit, address) : NULL;

	if (program__is_jitdump(program))
		span = program__next_jit_source(program, address);
	return span && span->start <= address ? span : NULL;
}

size_t program__statements(struct program *program, struct address_range part,
			   const struct source_statement **first)
{
	const struct source_unit *unit = program__unit(program, part.start);
	size_t before;

	if (!unit || !unit->statements.nr)
		return 0;
	before = array__count_leading(each, &unit->statements, each->address < part.start);
	*first = &unit->statements.items[before];
	return array__count_leading(each, &unit->statements, each->address < part.end) - before;
}

const struct source_origin *program__origin(struct program *program, uint64_t address)
{
	const struct source_unit *unit = program__unit(program, address);

	return unit ? &unit->origin : NULL;
}

const struct source_span *program__next_source(struct program *program, uint64_t address)
{
	struct source *source;

	if (program__is_jitdump(program))
		return program__next_jit_source(program, address);
	if (program__load_source(program))
		return NULL;
	source = program->source;
	for (size_t i = max_u64(array__count_up_to(&source->ranges, address), 1) - 1;
	     i < source->ranges.nr; i++) {
		const struct unit_range *part = &source->ranges.items[i];
		const struct source_span *span;

		if (part->range.end <= address)
			continue;
		span = source_unit__span_after(source__unit(source, part),
					       max_u64(address, part->range.start));
		if (span && span->start < part->range.end)
			return span;
	}
	return NULL;
}

const struct source_function *program__function(struct program *program, uint64_t address)
{
	const struct source_span *span = program__source(program, address);
	const struct source_function *function;

	if (span && span->function)
		return source_function__outermost(span->function);
	/* GCC's debug information starts after the NOPs of -fpatchable-function-entry. */
	span = program__symbol(program, address) ? program__next_source(program, address) : NULL;
	while (span && !span->function && span->end - address <= MAX_PATCH_AREA)
		span = program__next_source(program, span->end);
	function = span && span->function ? source_function__outermost(span->function) : NULL;
	return function && function->entry <= address && span->start - address <= MAX_PATCH_AREA ?
		       function :
		       NULL;
}

const struct source_function *source_function__outermost(const struct source_function *function)
{
	while (function->caller)
		function = function->caller;
	return function;
}

/* No statement of the source makes that call, so it bears the line of the definition, or none. */
bool source_function__is_rejoined(const struct source_function *function)
{
	return function->caller && !strcmp(function->name, function->caller->name) &&
	       function->declared.line == function->caller->declared.line &&
	       (!function->call.line || function->call.line == function->declared.line);
}

const struct source_function *source_function__whole(const struct source_function *function)
{
	while (source_function__is_rejoined(function))
		function = function->caller;
	return function;
}

bool source_function__is_split_off(const struct source_function *function)
{
	return !function->caller && function->symbol && strstr(function->symbol, ".part.");
}

// SPDX-License-Identifier: GPL-2.0
/* Opening a program's DWARF, and finding the compilation unit that holds an address. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "cs-etm-tool/symbols/source-unit.h"

struct unit_range {
	struct address_range range;
	size_t unit;
};

struct source {
	struct program *program;
	const struct elf_file *file;
	Dwarf *dwarf;
	const Elf_Data *lines;
	Dwfl *relocator; /* for a module; it then owns @dwarf */
	/* What dwz found common to several programs. */
	struct elf_file shared_file;
	Dwarf *shared;
	ARRAY(struct source_unit) units;
	ARRAY(struct unit_range) ranges; /* sorted and disjoint */
};

static int give_module(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
		       char **path, Elf **elf)
{
	const struct source *source = *context;

	(void)module, (void)name, (void)base, (void)path, (void)elf;
	return fcntl(source->file->fd, F_DUPFD_CLOEXEC, 0);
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
	*address = program__section_address(source->program, index, header);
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
	    !find_debug_file(&source->program->paths, (struct build_id){ id, id_size },
			     &source->shared_file))
		return;
	source->shared = dwarf_begin_elf(source->shared_file.elf, DWARF_C_READ, NULL);
	if (source->shared)
		dwarf_setalt(source->dwarf, source->shared);
}

static int source__add_unit(struct source *source, struct source_unit *unit)
{
	struct unit_range part = { .unit = source->units.nr };
	struct range_cursor cursor = {};

	while (die__next_range(&unit->root, source->program, &cursor, &part.range))
		if (array__push(&source->ranges, part))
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

	source->file = program__file_with(source->program, elf_file__has_lines);
	if (!source->file)
		return -ENODATA;
	source->dwarf = source->file->header.e_type == ET_REL ?
				source__relocate(source) :
				dwarf_begin_elf(source->file->elf, DWARF_C_READ, NULL);
	if (!source->dwarf)
		return -ENODATA;
	/* libdw's own handle is the one whose sections are unpacked and relocated. */
	source->lines = elf_getdata(
		elf_file__lines(&(struct elf_file){ .elf = dwarf_getelf(source->dwarf) }), NULL);
	source__open_shared(source);
	while (!dwarf_get_units(source->dwarf, cursor, &cursor, NULL, &type, &unit.root, NULL)) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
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
	if (source->relocator)
		dwfl_end(source->relocator);
	else
		dwarf_end(source->dwarf);
	dwarf_end(source->shared);
	elf_file__close(&source->shared_file);
	free(source);
}

int program__load_source(struct program *program)
{
	if (program->source || program->source_error)
		return program->source_error;
	program->source = calloc(1, sizeof(*program->source));
	if (program->source)
		program->source->program = program;
	program->source_error = program->source ? source__open(program->source) : -ENOMEM;
	return program->source_error;
}

/* The first span of a range's unit that ends after @address, or NULL. */
static const struct source_span *source__span_after(struct source *source,
						    const struct unit_range *part, uint64_t address)
{
	struct source_unit *unit = &source->units.items[part->unit];
	size_t i;

	if (!unit->loaded)
		source->program->source_error =
			source_unit__load(unit, source->program, source->lines);
	i = array__count_up_to(&unit->spans, address);
	if (i && unit->spans.items[i - 1].end > address)
		i--;
	return i < unit->spans.nr ? &unit->spans.items[i] : NULL;
}

const struct source_span *program__source(struct program *program, uint64_t address)
{
	const struct source_span *span;
	struct source *source;
	size_t nr;

	if (program__load_source(program))
		return NULL;
	source = program->source;
	nr = array__count_up_to(&source->ranges, address);
	if (!nr || source->ranges.items[nr - 1].range.end <= address)
		return NULL;
	span = source__span_after(source, &source->ranges.items[nr - 1], address);
	return span && span->start <= address ? span : NULL;
}

const struct source_span *program__next_source(struct program *program, uint64_t address)
{
	struct source *source;

	if (program__load_source(program))
		return NULL;
	source = program->source;
	for (size_t i = max_u64(array__count_up_to(&source->ranges, address), 1) - 1;
	     i < source->ranges.nr; i++) {
		const struct unit_range *part = &source->ranges.items[i];
		const struct source_span *span;

		if (part->range.end <= address)
			continue;
		span = source__span_after(source, part, max_u64(address, part->range.start));
		if (span && span->start < part->range.end)
			return span;
	}
	return NULL;
}

const struct source_function *program__function(struct program *program, uint64_t address)
{
	const struct source_span *span = program__source(program, address);

	return span && span->function ? source_function__outermost(span->function) : NULL;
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

// SPDX-License-Identifier: GPL-2.0
/*
 * A unit's code is cut wherever a line, a function or an inlined call starts or ends. Lines and
 * then functions, outermost first, are painted onto the pieces, and equal neighbours are joined.
 */
#include <dwarf.h>
#include <stdio.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/symbols/line-table.h"
#include "cs-etm-tool/symbols/source-unit.h"

#define AT_GNU_DISCRIMINATOR 0x2136 /* not in dwarf.h */
#define MAX_DIE_DEPTH 1024
#define MAX_RANGES_OF_DIE BIT(24)

struct loader {
	struct source_unit *unit;
	struct program *program;
	ARRAY(struct source_span) rows;
	const char *producer;
	ARRAY(uint64_t) cuts;
	struct map paths; /* whole ones, by libdw's pointers to a name and to its directory */
	Dwarf_Off last_die;
};

/* Linkers move dropped code to address 0 or 1, where only a module has any, or to the very top. */
static bool was_kept(const struct program *program, uint64_t address)
{
	return (address > 1 || program->main.header.e_type == ET_REL) &&
	       program__is_executable(program, address);
}

bool die__next_range(Dwarf_Die *die, const struct program *program, struct range_cursor *cursor,
		     struct address_range *range)
{
	while (cursor->steps++ < MAX_RANGES_OF_DIE) {
		cursor->offset = dwarf_ranges(die, cursor->offset, &cursor->base, &range->start,
					      &range->end);
		if (cursor->offset <= 0)
			break;
		if (range->start < range->end && was_kept(program, range->start))
			return true;
	}
	return false;
}

static const char *die__string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *die__name(Dwarf_Die *die)
{
	const char *name = die__string(die, DW_AT_linkage_name);

	name = name ?: die__string(die, DW_AT_MIPS_linkage_name);
	name = name ?: die__string(die, DW_AT_name);
	return name ?: "";
}

static uint32_t attribute__number(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;

	return dwarf_formudata(attribute, &value) ? 0 : value;
}

/* libdw has joined the directory to some names already. "" stands for an unknown file. */
static const char *loader__path(struct loader *loader, const char *directory, const char *name)
{
	struct map_entry *entry;
	char *path;

	if (!name || name[0] == '/' || !directory || !*directory)
		return name ?: "";
	entry = map__insert(&loader->paths, (uintptr_t)name, (uintptr_t)directory);
	if (!entry)
		return name;
	if (!entry->pointer) {
		size_t length = strlen(directory);

		if ((!strncmp(name, directory, length) && name[length] == '/') ||
		    asprintf(&path, "%s/%s", directory, name) < 0)
			entry->pointer = (void *)name;
		else
			entry->pointer = (void *)(program__keep(loader->program, path) ?: name);
	}
	return entry->pointer;
}

/* A file's number counts in the unit that holds the attribute, which need not be ours. */
static const char *loader__file(struct loader *loader, Dwarf_Attribute *attribute)
{
	Dwarf_Files *files;
	Dwarf_Die root;

	if (!attribute || !dwarf_cu_die(attribute->cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&root, &files, NULL))
		return "";
	return loader__path(loader, die__string(&root, DW_AT_comp_dir),
			    dwarf_filesrc(files, attribute__number(attribute), NULL, NULL));
}

static bool loader__open_lines(struct loader *loader, const Elf_Data *section,
			       struct line_table *table)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (!section || !section->d_buf ||
	    dwarf_formudata(dwarf_attr(&loader->unit->root, DW_AT_stmt_list, &attribute),
			    &offset) ||
	    offset >= section->d_size)
		return false;
	line_table__init(table, (const uint8_t *)section->d_buf + offset, section->d_size - offset,
			 loader->program->main.header.e_ident[EI_DATA] == ELFDATA2MSB);
	return true;
}

/* Of several rows at one address, the last describes the instruction there. */
static int loader__read_lines(struct loader *loader, const Elf_Data *section)
{
	const char *directory = die__string(&loader->unit->root, DW_AT_comp_dir);
	struct line_row row, last = { .ends_sequence = true };
	struct line_table table;
	Dwarf_Files *files;
	bool kept = false;

	if (!loader__open_lines(loader, section, &table) ||
	    dwarf_getsrcfiles(&loader->unit->root, &files, NULL))
		return 0;
	for (; line_table__next(&table, &row); last = row) {
		struct source_span span = { .start = last.address, .end = row.address };

		if (last.ends_sequence)
			kept = was_kept(loader->program, row.address);
		if (last.ends_sequence || !kept || span.start >= span.end)
			continue;
		span.position = (struct source_position){
			loader__path(loader, directory,
				     dwarf_filesrc(files, last.file, NULL, NULL)),
			last.line,
			last.discriminator,
		};
		if (array__push(&loader->rows, span))
			return -ENOMEM;
	}
	array__sort(&loader->rows, compare_starts);
	return 0;
}

static void loader__describe(struct loader *loader, Dwarf_Die *die,
			     struct source_function *function)
{
	Dwarf_Attribute attribute;

	function->name = die__name(die);
	function->producer = loader->producer;
	function->declared.file =
		loader__file(loader, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	function->declared.line =
		attribute__number(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
	function->call.file = loader__file(loader, dwarf_attr(die, DW_AT_call_file, &attribute));
	function->call.line = attribute__number(dwarf_attr(die, DW_AT_call_line, &attribute));
	function->call.discriminator =
		attribute__number(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute));
}

static int loader__cut_around(struct loader *loader, uint64_t start, uint64_t end)
{
	return array__push(&loader->cuts, start) ?: array__push(&loader->cuts, end);
}

/* Sets @added to the function, or to NULL if it has no code. */
static int loader__add_function(struct loader *loader, Dwarf_Die *die,
				const struct source_function *caller,
				const struct source_function **added)
{
	ARRAY(struct address_range) parts = {};
	struct source_function *function = NULL;
	struct range_cursor cursor = {};
	Dwarf_Attribute attribute;
	struct address_range part;
	int err = 0;

	*added = NULL;
	while (!err && die__next_range(die, loader->program, &cursor, &part))
		err = array__push(&parts, part);
	if (!parts.nr)
		return err;
	if (!err)
		function = calloc(1, sizeof(*function));
	if (!function || array__push(&loader->unit->functions, function)) {
		free(function);
		array__free(&parts);
		return -ENOMEM;
	}
	loader__describe(loader, die, function);
	function->caller = caller;
	function->parts = parts.items;
	function->nr_parts = parts.nr;
	/* Scheduling scatters inlined code. A function in parts lists the one with its entry first. */
	if (!caller ||
	    dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &function->entry))
		function->entry = parts.items[0].start;
	*added = function;
	array_for_each(kept, &parts)
		err = err ?: loader__cut_around(loader, kept->start, kept->end);
	return err;
}

/* Reads the functions below @parent, which lies in the code of @around if that is set. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DIE_DEPTH bounds it
static int loader__read_scope(struct loader *loader, Dwarf_Die *parent,
			      const struct source_function *around, unsigned int depth)
{
	Dwarf_Die die;
	int err = 0;

	if (depth > MAX_DIE_DEPTH || dwarf_child(parent, &die))
		return 0;
	do {
		const struct source_function *inside = around;
		int tag = dwarf_tag(&die);

		/* Damaged sibling links could lead through the same entries again and again. */
		if (dwarf_dieoffset(&die) <= loader->last_die)
			break;
		loader->last_die = dwarf_dieoffset(&die);
		if (tag == DW_TAG_subprogram)
			err = loader__add_function(loader, &die, NULL, &inside);
		else if (tag == DW_TAG_inlined_subroutine && around)
			err = loader__add_function(loader, &die, around, &inside);
		err = err ?: loader__read_scope(loader, &die, inside, depth + 1);
	} while (!err && !dwarf_siblingof(&die, &die));
	return err;
}

static int loader__cut(struct loader *loader)
{
	int err = 0;

	array_for_each(row, &loader->rows)
		err = err ?: loader__cut_around(loader, row->start, row->end);
	array_for_each(range, &loader->unit->ranges)
		err = err ?: loader__cut_around(loader, range->start, range->end);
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
			size_t i = array__count_up_to(&unit->spans, part.end - 1);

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
		    last->position.discriminator == span->position.discriminator) {
			last->end = span->end;
			continue;
		}
		last = &unit->spans.items[nr++];
		*last = *span;
	}
	unit->spans.nr = nr;
}

int source_unit__load(struct source_unit *unit, struct program *program, const Elf_Data *lines)
{
	struct loader loader = { .unit = unit, .program = program };
	Dwarf_Die split = {}, *scope;
	int err;

	unit->loaded = true;
	/* With -gsplit-dwarf the functions are in a .dwo file. */
	dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	scope = split.cu ? &split : &unit->root;
	loader.producer = die__string(scope, DW_AT_producer) ?: "";
	err = loader__read_lines(&loader, lines);
	err = err ?: loader__read_scope(&loader, scope, NULL, 0);
	err = err ?: loader__cut(&loader);
	err = err ?: loader__paint_lines(&loader);
	if (err)
		array__free(&unit->spans);
	source_unit__paint_functions(unit);
	source_unit__join_spans(unit);
	array__free(&loader.rows);
	array__free(&loader.cuts);
	map__free(&loader.paths);
	return err;
}

void source_unit__free(struct source_unit *unit)
{
	array_for_each(function, &unit->functions) {
		free((*function)->parts);
		free(*function);
	}
	array__free(&unit->functions);
	array__free(&unit->spans);
	array__free(&unit->ranges);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/source-functions.h"

#include <dwarf.h>

#define AT_GNU_DISCRIMINATOR 0x2136 /* not in dwarf.h */
#define MAX_RANGES_OF_DIE BIT(24)

typedef ARRAY(struct address_range) address_ranges;

struct reader {
	struct source_unit *unit;
	struct unit_context *context;
	Dwarf_Off last_die;
	ARRAY(uintptr_t)
	definitions;	    /* of each function in the unit: the DIE that it is a copy of */
	struct map symbols; /* by definition */
};

/* Linkers move dropped code to address 0 or 1, where only a module has any, or to the very top. */
bool program__kept_code_at(const struct program *program, uint64_t address)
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
		if (!cursor->base && cursor->unit_base && dwarf_hasattr(die, DW_AT_ranges)) {
			range->start += cursor->unit_base;
			range->end += cursor->unit_base;
		}
		if (range->start <= range->end && program__kept_code_at(program, range->start))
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

static uintptr_t die__definition(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
		die = &origin;
	return (uintptr_t)die->addr;
}

static uint32_t attribute__number(Dwarf_Attribute *attribute)
{
	Dwarf_Word value;

	return dwarf_formudata(attribute, &value) ? 0 : value;
}

/* A file's number counts in the unit that holds the attribute, which need not be ours. */
static const char *reader__file(struct reader *reader, Dwarf_Attribute *attribute)
{
	struct source_unit *unit = reader->unit;

	if (!attribute)
		return "";
	return source_files__path(&reader->context->files,
				  unit->split.view.dwarf ? unit->root.cu : attribute->cu,
				  attribute__number(attribute));
}

static void reader__describe(struct reader *reader, Dwarf_Die *die,
			     struct source_function *function)
{
	Dwarf_Attribute attribute;

	function->name = die__name(die);
	function->origin = &reader->unit->origin;
	function->declared.file =
		reader__file(reader, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	function->declared.line =
		attribute__number(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
	function->call.file = reader__file(reader, dwarf_attr(die, DW_AT_call_file, &attribute));
	function->call.line = attribute__number(dwarf_attr(die, DW_AT_call_line, &attribute));
	function->call.discriminator =
		attribute__number(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute));
	reader->unit->origin.has_first_lines |= function->declared.line > 0;
}

/* Whether @name is that of blocks that were moved out of their function's section. */
static bool names_split_blocks(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix &&
	       (strstr(name, ".cold") || strstr(name, ".__part.") || !strcmp(suffix, ".eh"));
}

/*
 * Clang may list a function's cold part first, and GCC leaves out the NOPs of
 * -fpatchable-function-entry. So its symbol says where it is entered.
 */
static void function__find_entry(struct source_function *function, struct program *program)
{
	function->entry = function->parts[0].start;
	for (size_t i = 0; i < function->nr_parts; i++) {
		uint64_t start = function->parts[i].start;
		const struct symbol *symbol = program__symbol(program, start);

		if (!symbol || start - symbol->address > MAX_PATCH_AREA ||
		    (function->nr_parts > 1 && names_split_blocks(symbol->name)))
			continue;
		function->entry = symbol->address;
		function->symbol = symbol->name;
		return;
	}
}

/* An inlined call keeps its empty ranges, where statements that have no code still start. */
static int reader__read_parts(struct reader *reader, Dwarf_Die *die, bool inlined, uint64_t *entry,
			      address_ranges *parts)
{
	struct range_cursor cursor = { .unit_base = reader->unit->split.base_address };
	const struct program *program = reader->context->program;
	Dwarf_Attribute attribute;
	struct address_range part;

	while (die__next_range(die, program, &cursor, &part))
		if ((inlined || part.start < part.end) && array__push(parts, part))
			return -ENOMEM;
	if (inlined && !dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), entry) &&
	    program__kept_code_at(program, *entry))
		return array__push(parts, (struct address_range){ *entry, *entry });
	*entry = parts->nr ? parts->items[0].start : 0;
	return 0;
}

/* Sets @added to the function, or to NULL if it has no place in the code. */
static int reader__add_function(struct reader *reader, Dwarf_Die *die,
				const struct source_function *caller,
				const struct source_function **added)
{
	struct source_function *function = NULL;
	address_ranges parts = {};
	struct map_entry *symbol;
	uint64_t entry;
	int err = reader__read_parts(reader, die, caller, &entry, &parts);

	*added = NULL;
	if (!parts.nr)
		return err;
	if (!err && !array__push(&reader->definitions, die__definition(die)))
		function = calloc(1, sizeof(*function));
	if (!function || array__push(&reader->unit->functions, function)) {
		free(function);
		array__free(&parts);
		return -ENOMEM;
	}
	reader__describe(reader, die, function);
	function->caller = caller;
	function->parts = parts.items;
	function->nr_parts = parts.nr;
	function->entry = entry;
	*added = function;
	if (caller)
		return 0;
	function__find_entry(function, reader->context->program);
	symbol = map__insert(&reader->symbols, die__definition(die), 0);
	if (!symbol)
		return -ENOMEM;
	symbol->pointer = symbol->pointer ?: (void *)function->symbol;
	return 0;
}

/* Reads the functions below @parent, which lies in the code of @around if that is set. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DIE_DEPTH bounds it
static int reader__read_scope(struct reader *reader, Dwarf_Die *parent,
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
		if (dwarf_dieoffset(&die) <= reader->last_die)
			break;
		reader->last_die = dwarf_dieoffset(&die);
		if (tag == DW_TAG_subprogram)
			err = reader__add_function(reader, &die, NULL, &inside);
		else if (tag == DW_TAG_inlined_subroutine && around)
			err = reader__add_function(reader, &die, around, &inside);
		err = err ?: reader__read_scope(reader, &die, inside, depth + 1);
	} while (!err && !dwarf_siblingof(&die, &die));
	return err;
}

static void reader__share_symbols(const struct reader *reader)
{
	for (size_t i = 0; i < reader->definitions.nr; i++) {
		struct source_function *function = reader->unit->functions.items[i];
		const struct map_entry *symbol =
			map__find(&reader->symbols, reader->definitions.items[i], 0);

		if (function->caller && symbol)
			function->symbol = symbol->pointer;
	}
}

int source_unit__read_functions(struct source_unit *unit, struct unit_context *context)
{
	struct reader reader = { .unit = unit, .context = context };
	const char *dwo = split_unit__name(&unit->root);
	Dwarf_Die *scope = dwo ? &unit->split.root : &unit->root;
	int err = 0;

	unit->origin.producer = "";
	if (dwo)
		err = split_unit__open(&unit->split, context->program, &unit->root,
				       &context->package);
	if (err == -ENOENT)
		unit->origin.missing_dwo = dwo;
	if (err)
		return err == -ENOENT ? 0 : err;
	unit->origin.producer = die__string(scope, DW_AT_producer) ?: "";
	err = reader__read_scope(&reader, scope, NULL, 0);
	if (!err)
		reader__share_symbols(&reader);
	array__free(&reader.definitions);
	map__free(&reader.symbols);
	return err;
}

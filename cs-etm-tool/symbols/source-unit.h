/* SPDX-License-Identifier: GPL-2.0 */
/* One compilation unit of a program's DWARF, flattened into spans. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_UNIT_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_UNIT_H

#include <elfutils/libdw.h>

#include "cs-etm-tool/symbols/internal.h"
#include "cs-etm-tool/symbols/source.h"

struct source_unit {
	Dwarf_Die root;
	ARRAY(struct address_range) ranges; /* sorted; no other unit has any part of them */
	ARRAY(struct source_span) spans;
	ARRAY(struct source_function *) functions; /* callers before what is inlined into them */
	bool loaded;
};

/* Fills in the spans. @lines is .debug_line, or NULL. What cannot be read is left out. */
int source_unit__load(struct source_unit *unit, struct program *program, const Elf_Data *lines);
void source_unit__free(struct source_unit *unit);

struct range_cursor {
	ptrdiff_t offset;
	Dwarf_Addr base;
	size_t steps;
};

/* Steps through the ranges of @die from a zeroed @cursor, past those that the linker dropped. */
bool die__next_range(Dwarf_Die *die, const struct program *program, struct range_cursor *cursor,
		     struct address_range *range);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The functions and inlined calls in a compilation unit's DWARF. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_FUNCTIONS_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_FUNCTIONS_H

#include "cs-etm-tool/symbols/source-unit.h"

/* Fills in the unit's functions, and most of its origin. */
int source_unit__read_functions(struct source_unit *unit, struct unit_context *context);

/* Whether debug information that starts at @address is of code that the linker kept. */
bool program__kept_code_at(const struct program *program, uint64_t address);

struct range_cursor {
	Dwarf_Addr unit_base; /* stands in for a base that libdw lacks */
	ptrdiff_t offset;
	Dwarf_Addr base;
	size_t steps;
};

/* Steps through the ranges of @die, empty ones too, past those that the linker dropped. */
bool die__next_range(Dwarf_Die *die, const struct program *program, struct range_cursor *cursor,
		     struct address_range *range);

#endif

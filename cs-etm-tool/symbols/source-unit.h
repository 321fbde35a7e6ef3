/* SPDX-License-Identifier: GPL-2.0 */
/* One compilation unit of a program's DWARF, flattened into spans. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_UNIT_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_UNIT_H

#include "cs-etm-tool/symbols/source-files.h"
#include "cs-etm-tool/symbols/source.h"
#include "cs-etm-tool/symbols/split-unit.h"

#define MAX_DIE_DEPTH 1024

/* What the units of one program share. */
struct unit_context {
	struct program *program;
	struct source_files files;
	struct split_package package;
};

struct source_unit {
	Dwarf_Die root;
	struct split_unit split;
	struct source_origin origin;
	ARRAY(struct address_range) ranges; /* sorted; no other unit has any part of them */
	ARRAY(struct source_span) spans;
	ARRAY(struct source_statement) statements; /* by address, then in the order that they run */
	ARRAY(struct source_function *) functions; /* callers before what is inlined into them */
	bool loaded;
};

/* Fills in all but @root and @ranges. What cannot be read is left out. */
int source_unit__load(struct source_unit *unit, struct unit_context *context);
void source_unit__free(struct source_unit *unit);

/* The first span that ends after @address, or NULL. */
static inline const struct source_span *source_unit__span_after(const struct source_unit *unit,
								uint64_t address)
{
	size_t i = array__count_leading(span, &unit->spans, span->end <= address);

	return i < unit->spans.nr ? &unit->spans.items[i] : NULL;
}

#endif

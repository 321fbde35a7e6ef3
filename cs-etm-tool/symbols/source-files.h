/* SPDX-License-Identifier: GPL-2.0 */
/* The whole paths of the files that line tables list. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_FILES_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_FILES_H

#include <elfutils/libdw.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/symbols/line-table.h"

/* A zeroed one is empty. */
struct source_files {
	struct map tables;    /* by unit */
	struct key_map paths; /* each once, so that equal paths are equal pointers */
	bool out_of_memory;
};

/* The path of file @number in the line table of @unit, or "" if it is unknown. */
const char *source_files__path(struct source_files *files, Dwarf_CU *unit, uint64_t number);
void source_files__free(struct source_files *files);

/* Starts on the line table of @unit. Without one, @table has no rows. */
void unit__open_lines(Dwarf_CU *unit, struct line_table *table);

#endif

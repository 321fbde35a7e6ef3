/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The half of a compilation unit that -gsplit-dwarf leaves out of the program: in a .dwo file, or
 * in the .dwp package of all of them. Private to this directory.
 *
 * libdw reads packages only from 0.191 on, and looks for neither under --symfs. So it is shown a
 * file made in memory, with the unit's share of each section, the program's addresses included.
 */
#ifndef CS_ETM_TOOL_SYMBOLS_SPLIT_UNIT_H
#define CS_ETM_TOOL_SYMBOLS_SPLIT_UNIT_H

#include "cs-etm-tool/symbols/dwarf-file.h"

/* A program's .dwp file, which is looked for once. Start with a zeroed one. */
struct split_package {
	struct dwarf_file file;
	bool sought;
};

struct split_unit {
	struct dwarf_file dwo, view;
	Dwarf_Die root;
	uint64_t base_address; /* of its range lists, which libdw cannot know */
};

/* The .dwo file that @skeleton names; NULL if the unit is whole. */
const char *split_unit__name(Dwarf_Die *skeleton);

/* Fills a zeroed @unit. Fails with -ENOENT if no file has it. Close it either way. */
int split_unit__open(struct split_unit *unit, struct program *program, Dwarf_Die *skeleton,
		     struct split_package *package);
void split_unit__close(struct split_unit *unit);

#endif

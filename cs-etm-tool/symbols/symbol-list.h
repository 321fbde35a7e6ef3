/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a program's tables offer, before one is chosen for each address. Private. */
#ifndef CS_ETM_TOOL_SYMBOLS_SYMBOL_LIST_H
#define CS_ETM_TOOL_SYMBOLS_SYMBOL_LIST_H

#include "cs-etm-tool/symbols/internal.h"

struct candidate {
	uint64_t address;
	uint64_t size;	/* 0 if the table gives none */
	uint64_t limit; /* the end of its section */
	const char *name;
	bool is_label, is_local, is_weak, is_old_version, is_ifunc, is_plt;
};

struct symbol_list {
	struct program *program;
	ARRAY(struct candidate) candidates;
};

/* Adds the stubs of the PLT. The candidates so far must be sorted by address. */
int symbol_list__add_plt(struct symbol_list *list);

/* Adds the stubs through which a module reaches what is far away. */
int symbol_list__add_veneers(struct symbol_list *list);

/* Adds the functions of a program that was read from a kcore or from a kernel's Image. */
int symbol_list__add_kallsyms(struct symbol_list *list);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A list of the kernel's symbols: /proc/kallsyms, a copy of it, or a System.map. */
#ifndef CS_ETM_INPUT_KERNEL_KALLSYMS_H
#define CS_ETM_INPUT_KERNEL_KALLSYMS_H

#include "cs-etm-base/array.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	char type; /* as nm has it */
};

typedef ARRAY(struct kernel_symbol) kernel_symbols;

/* A zeroed one is empty. */
struct kallsyms {
	ARRAY(char) text;
	bool parsed;
	/* By address: the kernel's own, and those of modules and of code made at run time. */
	kernel_symbols own, others;
};

/* Reads the file, but does not parse it yet. Returns 0 or a negative errno. */
int kallsyms__read(struct kallsyms *list, const char *path);
void kallsyms__free(struct kallsyms *list);

/* Finds a symbol of that name. It takes about as long as reading the file once did. */
bool kallsyms__find(const struct kallsyms *list, const char *name, uint64_t *address);

/* Fills in the symbols, unless that was done. Returns 0 or -ENOMEM. */
int kallsyms__parse(struct kallsyms *list);

/* The index of the first symbol at or after @address. */
static inline size_t kernel_symbols__from(const kernel_symbols *symbols, uint64_t address)
{
	return array__count_leading(symbol, symbols, symbol->address < address);
}

static inline bool kernel_symbol__is_code(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->type) && symbol->name[0] != '$';
}

#endif

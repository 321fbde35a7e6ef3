/* SPDX-License-Identifier: GPL-2.0 */
/* Where the kernel's loader puts the sections of a module, for decoding and for symbols alike. */
#ifndef CS_ETM_INPUT_KERNEL_MODULE_LAYOUT_H
#define CS_ETM_INPUT_KERNEL_MODULE_LAYOUT_H

#include "cs-etm-input/images/elf-file.h"
#include "cs-etm-input/kernel/kallsyms.h"

enum section_role {
	SECTION_NOT_LOADED,
	SECTION_CODE,
	SECTION_VENEERS, /* the loader sizes and fills it */
	/* The places of these are made up, so that symbols and lines have addresses. */
	SECTION_MISPLACED_CODE, /* it follows veneers of unknown size */
	SECTION_INIT_CODE,
	SECTION_DATA,
};

struct placed_section {
	uint64_t place, size; /* from the start of the module's code */
	enum section_role role;
	uint64_t alignment;
};

/* A relocation, with its symbol looked up. */
struct relocation {
	uint64_t offset, addend;
	uint32_t type, symbol_index;
	GElf_Sym symbol;
	const char *name;
};

typedef ARRAY(struct relocation) relocations;

struct module_layout {
	const struct elf_file *file;
	/* For erratum 843419 of the Cortex-A53, the loader keeps ADRP from the end of any page. */
	bool avoids_page_ends;
	struct placed_section *sections; /* by index */
	size_t nr_sections;
	uint64_t code_size;		/* of what has a true place */
	size_t veneers, ftrace_veneers; /* sections; 0 if there is none */
};

/* Returns 0, -ENOEXEC or -ENOMEM. @file must outlive @layout, which is to be freed either way. */
int module_layout__init(struct module_layout *layout, const struct elf_file *file,
			bool avoids_page_ends);
void module_layout__free(struct module_layout *layout);

/*
 * Calls @visit for each table that applies to a loaded section, with its relocations in the order in
 * which the loader takes them. Returns 0, -ENOEXEC, -ENOMEM, or what a visit stopped with.
 */
int module_file__visit_relocations(const struct elf_file *file,
				   int (*visit)(void *context, size_t section,
						const relocations *table),
				   void *context);

/* Whether @names, which are parsed, show that the module at @address was laid out in that way. */
bool module_file__avoids_page_ends(const struct elf_file *file, uint64_t address,
				   const struct kallsyms *names);

static inline bool relocation__is_adrp(const struct relocation *relocation)
{
	return relocation->type == R_AARCH64_ADR_PREL_PG_HI21 ||
	       relocation->type == R_AARCH64_ADR_PREL_PG_HI21_NC;
}

/* The value of @key in .modinfo; "" if there is none. */
const char *module_file__info(const struct elf_file *file, const char *key);

/* False unless @symbol lies in code whose place is true. */
static inline bool module_layout__place(const struct module_layout *layout, const GElf_Sym *symbol,
					uint64_t *place)
{
	if (symbol->st_shndx >= min_u64(layout->nr_sections, SHN_LORESERVE) ||
	    layout->sections[symbol->st_shndx].role != SECTION_CODE)
		return false;
	*place = layout->sections[symbol->st_shndx].place + symbol->st_value;
	return true;
}

#endif

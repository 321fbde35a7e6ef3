/* SPDX-License-Identifier: GPL-2.0 */
/* The code of a module, as the kernel's loader makes it of the file. */
#ifndef CS_ETM_INPUT_KERNEL_MODULE_LINK_H
#define CS_ETM_INPUT_KERNEL_MODULE_LINK_H

#include "cs-etm-input/kernel/build.h"
#include "cs-etm-input/kernel/module-layout.h"
#include "cs-etm-input/kernel/patcher.h"

/* What a module may refer to. A zeroed one has nothing. */
struct imports {
	const struct kernel_build *kernel;
	uint64_t kernel_address;
	const struct kallsyms
		*names;		     /* parsed; if they are of the traced boot, they show layouts */
	struct key_map from_modules; /* as in exports.h, with addresses */
};

struct veneer {
	uint64_t place;
	char *name; /* of its target */
};

typedef ARRAY(struct veneer) veneers;

struct linked_module {
	struct module_layout layout;
	const struct imports *imports;
	uint64_t address;
	/* It lacks the branches whose targets are not known, and for 32-bit code the static keys. */
	struct found_code code;
	veneers veneers;
	uint64_t ftrace_caller; /* the place that a traced function calls, or UNKNOWN_PLACE */
};

/* Links @file at @address. Returns 0, -ENOEXEC or -ENOMEM; @module is to be freed either way. */
int linked_module__init(struct linked_module *module, const struct elf_file *file, uint64_t address,
			const struct imports *imports);
void linked_module__free(struct linked_module *module);
void veneers__free(veneers *list);

/* Gives @patcher all that the module's tables list. Returns as linked_module__init() does. */
int linked_module__add_patches(const struct linked_module *module, struct patcher *patcher);

/* Adds what the module in @file exports at @address. Returns likewise. */
int imports__add_module(struct imports *imports, const struct elf_file *file, uint64_t address);

bool imports__find(const struct imports *imports, const char *name, uint64_t *address);

#endif

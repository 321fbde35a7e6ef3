/* SPDX-License-Identifier: GPL-2.0 */
/* Finds and checks the file that a kernel or a module was built as, and takes no code from it. */
#ifndef CS_ETM_INPUT_KERNEL_BUILT_FILE_H
#define CS_ETM_INPUT_KERNEL_BUILT_FILE_H

#include "cs-etm-input/images/search.h"
#include "cs-etm-input/kernel/module-link.h"

struct built_file {
	struct search search;
	struct file *file;		  /* NULL if none was found */
	const struct kernel_build *build; /* of a kernel; it lasts as long as the loader */
};

/* Looks at @path, or if that is NULL in all the places. */
void built_file__find(struct built_file *built, struct cs_etm_finder *finder,
		      const struct cs_etm_binary *binary, const char *path);

/* Adds the kernel and the modules that @module, the search's, depends on. Returns 0 or an error. */
int search__find_imports(const struct search *search, const struct elf_file *module,
			 struct imports *imports);

#endif

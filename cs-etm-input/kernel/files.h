/* SPDX-License-Identifier: GPL-2.0 */
/* What a loader has learned of kernels, so that decoding and symbols read each file once. */
#ifndef CS_ETM_INPUT_KERNEL_FILES_H
#define CS_ETM_INPUT_KERNEL_FILES_H

#include <cs-etm/binary.h>

#include "cs-etm-input/kernel/module-link.h"

/* The file that a kernel or module was built as, whether or not its code was read from a kcore. */
struct kernel_origin {
	const struct file *file;
	const struct kernel_build *build; /* of a kernel */
	veneers veneers;		  /* of a module */
	uint64_t address;
	bool avoids_page_ends; /* as in its module_layout */
	/* If a kcore gave the code: that, and the symbols beside it. */
	struct code_piece running;
	struct kallsyms *kallsyms;
};

/* A file that holds a kernel. */
struct kernel_file {
	const struct file *file;
	char *anchor;
	struct blob unpacked;
	struct kernel_build build;
};

struct kernel_files {
	struct key_map lists; /* of symbols, by path; NULL for one that cannot be read */
	ARRAY(struct kernel_file *) kernels;
	struct key_map origins;
	int named_error; /* why the kernel that the user named was not used, or 0 */
};

/* NULL if memory ran out. */
struct kernel_files *loader__kernel_files(struct cs_etm_loader *loader);

/* The list of symbols at @path, or beside the file there. NULL if it cannot be read. */
struct kallsyms *loader__kallsyms(struct cs_etm_loader *loader, const char *path);
struct kallsyms *loader__kallsyms_beside(struct cs_etm_loader *loader, const char *path);

/* Makes an empty one, in place of any other. NULL if memory ran out. */
struct kernel_origin *loader__add_origin(struct cs_etm_loader *loader,
					 const struct cs_etm_binary *binary);

/* NULL unless a search for @binary has found its file. */
const struct kernel_origin *loader__origin(const struct cs_etm_loader *loader,
					   const struct cs_etm_binary *binary);

/* An ELF file with the symbols of @binary, if its code was read from another file; or NULL. */
const char *loader__kernel_twin(const struct cs_etm_loader *loader,
				const struct cs_etm_binary *binary);

/* Why the kernel that the user named was of no use, as a phrase; NULL if it was, or was not needed. */
const char *loader__why_kernel_unused(const struct cs_etm_loader *loader);

void kernel_file__delete(struct kernel_file *kernel);

#endif

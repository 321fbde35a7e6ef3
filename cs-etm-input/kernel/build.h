/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel as it was built, from a vmlinux or from the Image that boots. Offsets count from the
 * symbol that the recording anchors it by, which undoes KASLR.
 */
#ifndef CS_ETM_INPUT_KERNEL_BUILD_H
#define CS_ETM_INPUT_KERNEL_BUILD_H

#include "cs-etm-input/images/code.h"
#include "cs-etm-input/images/elf-file.h"
#include "cs-etm-input/kernel/exports.h"
#include "cs-etm-input/kernel/kallsyms.h"

/* A zeroed one is empty. */
struct kernel_build {
	struct found_code code;
	struct found_code contents; /* code and data alike */
	struct key_map exports;	    /* their offsets */
	ARRAY(uint32_t) functions;  /* likewise, of local ones too */
	bool is_a64, has_symbols;

	struct kallsyms *names; /* of an Image, if there are any */
	uint64_t named_anchor;	/* the anchor's address in them */
};

/* These return 0, -ENOMEM, or -ENOEXEC if the file has no such @anchor. */
int kernel_build__read_vmlinux(struct kernel_build *build, const struct elf_file *elf,
			       const char *anchor);
/* @image is unpacked. @names may be NULL; it must outlive @build. */
int kernel_build__read_image(struct kernel_build *build, const struct blob *image,
			     struct kallsyms *names, const char *anchor);
/* Stands in with @running, a copy of memory with the anchor at @address, for a file that is missing. */
int kernel_build__read_memory(struct kernel_build *build, struct code_piece running,
			      struct kallsyms *names, uint64_t address);
void kernel_build__free(struct kernel_build *build);

/* NULL unless the file holds all @size bytes. */
const uint8_t *kernel_build__bytes(const struct kernel_build *build, uint64_t offset,
				   uint64_t size);

/* The address of "_text" or "_stext" in a vmlinux that has no symbols. */
bool vmlinux__find_section_anchor(const struct elf_file *elf, const char *anchor,
				  uint64_t *address);

#endif

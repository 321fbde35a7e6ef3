/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a binary's code out of a file, if the file is the right one. */
#ifndef CS_ETM_INPUT_IMAGES_ELF_CODE_H
#define CS_ETM_INPUT_IMAGES_ELF_CODE_H

#include "cs-etm-input/images/code.h"
#include "cs-etm-input/images/elf-file.h"

/*
 * Returns 0 if @file may hold the code of @binary; -ESTALE for another build, -ENODATA if it is
 * cut short, or -ENOEXEC if it is for another machine or holds only debug information.
 */
int elf_file__check_code(const struct elf_file *file, const struct cs_etm_binary *binary);

/* Adds the executable parts, placed by their file offsets, or by their distance from @origin. */
int elf_file__add_code(const struct elf_file *file, struct found_code *code,
		       const uint64_t *origin);

/*
 * Fills @code for a binary of kind FILE, with pieces that point into @file. That need not be ELF.
 * Returns as elf_file__check_code() does, or -ENOMEM; the caller frees @code either way.
 */
int program_code__load(struct found_code *code, const struct file *file,
		       const struct cs_etm_binary *binary);

/* Whether these ELF notes, in the host's byte order, hold the build ID of @binary. */
bool notes_hold_build_id(const uint8_t *notes, size_t size, const struct cs_etm_binary *binary);

#endif

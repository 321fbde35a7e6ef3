/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a binary's code out of an ELF file, if the file is the right one. */
#ifndef CS_ETM_INPUT_IMAGES_ELF_CODE_H
#define CS_ETM_INPUT_IMAGES_ELF_CODE_H

#include <cs-etm/binary.h>

#include "cs-etm-input/images/code.h"

/*
 * Fills @code from the ELF file at @bytes: a program, a vmlinux or a module, as @binary's kind
 * says. The pieces point into @bytes unless @code has memory of its own. Returns 0, -ESTALE for
 * another build, -ENODATA if the file is cut short, -ENOMEM, or -ENOEXEC if it holds no such code.
 */
int elf_code__load(struct found_code *code, const struct cs_etm_binary *binary,
		   const uint8_t *bytes, size_t size);

/* Whether these ELF notes, in the host's byte order, hold the build ID of @binary. */
bool notes_hold_build_id(const uint8_t *notes, size_t size, const struct cs_etm_binary *binary);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The code of a kernel module, as far as its .ko file can tell what the kernel made of it. */
#ifndef CS_ETM_INPUT_IMAGES_MODULE_H
#define CS_ETM_INPUT_IMAGES_MODULE_H

#include <gelf.h>

#include "cs-etm-input/images/code.h"

/*
 * Lays the code out as the kernel does at @address, and relocates the branches within it. Left out
 * are the instructions whose effect on the flow is settled at load time: branches out of the module,
 * static keys and alternatives. Returns 0, -ENOEXEC or -ENOMEM; the caller frees @code either way.
 */
int module__load(struct found_code *code, Elf *elf, uint64_t address);

/* Whether @path is "[name]", or a .ko file, compressed or not. */
bool is_module_path(const char *path);

/* Whether two such paths, or bare names, mean one module. To the kernel, '-' is '_'. */
bool is_same_module(const char *a, const char *b);

/* "" if it has none. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);

#endif

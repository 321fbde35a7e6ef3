/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file as libdw needs it: writable, and with no section that it cannot unpack. */
#ifndef CS_ETM_TOOL_SYMBOLS_DWARF_FILE_H
#define CS_ETM_TOOL_SYMBOLS_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "cs-etm-tool/symbols/internal.h"

/* A zeroed one is closed. */
struct dwarf_file {
	Elf *elf;
	Dwarf *dwarf; /* NULL if the file holds none */
};

/* Fails with -ENODATA if libelf cannot read @file. What is unpacked belongs to @program. */
int dwarf_file__open(struct dwarf_file *dwarf_file, struct program *program,
		     const struct elf_file *file);
void dwarf_file__close(struct dwarf_file *dwarf_file);

/* The same handle, for libdwfl to relocate and to end. NULL on failure. */
Elf *dwarf_file__open_elf(struct program *program, const struct elf_file *file);

/* The unpacked bytes of the section .debug_@name; none if it is absent. */
Elf_Data debug_section(Elf *elf, const char *name);

#endif

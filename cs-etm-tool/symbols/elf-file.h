/* SPDX-License-Identifier: GPL-2.0 */
/* An open ELF file. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_ELF_FILE_H
#define CS_ETM_TOOL_SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "cs-etm-base/base.h"

struct build_id {
	const uint8_t *bytes;
	size_t size; /* 0 if there is none */
};

/* A zeroed one is closed: it has no sections and no build ID. */
struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	char *path;
	int fd;
};

/* Opens a regular file, which may be compressed. Fails with -ENOEXEC if it is not ELF. */
int elf_file__open(struct elf_file *file, const char *path);
void elf_file__close(struct elf_file *file);

/* A new descriptor that reads the same bytes, for libdw, which writes to what it maps. */
int elf_file__descriptor(const struct elf_file *file);

/* Steps through the sections, from NULL to NULL, and fills in @header for each. */
Elf_Scn *elf_file__next(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);

/* "" if the name cannot be read. */
const char *elf_file__section_name(const struct elf_file *file, const GElf_Shdr *header);

/* The first section of that name whose bytes are in the file, or NULL. */
Elf_Scn *elf_file__section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* The section with the line tables, or NULL. */
Elf_Scn *elf_file__lines(const struct elf_file *file);

/* NULL unless all @size bytes at @offset are in the file. */
const uint8_t *elf_file__bytes(const struct elf_file *file, uint64_t offset, uint64_t size);

/* False for a file that holds only debug information. */
bool elf_file__has_code(const struct elf_file *file);
bool elf_file__has_symtab(const struct elf_file *file);
bool elf_file__has_lines(const struct elf_file *file);

/* True only if both IDs are known and are not the same. */
bool build_id__differs(struct build_id a, struct build_id b);

static inline bool section_is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR);
}

#endif

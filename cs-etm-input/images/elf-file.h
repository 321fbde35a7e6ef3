/* SPDX-License-Identifier: GPL-2.0 */
/* An open ELF file. */
#ifndef CS_ETM_INPUT_IMAGES_ELF_FILE_H
#define CS_ETM_INPUT_IMAGES_ELF_FILE_H

#include <gelf.h>

#include "cs-etm-input/images/loader.h"

#define MAX_BUILD_ID_SIZE 64

struct build_id {
	const uint8_t *bytes;
	size_t size; /* 0 if there is none */
};

/* A zeroed one is closed: it has no sections and no build ID. */
struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct build_id build_id;
	const uint8_t *bytes; /* shared and read-only: give libdw a descriptor instead of @elf */
	size_t size;
	/* These three are NULL after elf_file__begin(). */
	const char *path;
	struct cs_etm_loader *loader;
	struct file *loaded;
};

/* Both fail with -ENOEXEC if it is not ELF. What was decoded under @path is opened again. */
int elf_file__open(struct elf_file *file, struct cs_etm_loader *loader, const char *path);
int elf_file__begin(struct elf_file *file, const uint8_t *bytes, size_t size);
void elf_file__close(struct elf_file *file);

/* A new descriptor that reads the same bytes, for libdw, which writes to what it maps. */
int elf_file__descriptor(const struct elf_file *file);

/* Steps through the loaded segments, from an @index of 0. False past the last. */
bool elf_file__next_load(const struct elf_file *file, int *index, GElf_Phdr *header);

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

/* Searches .symtab for a symbol of any type. */
bool elf_file__find_symbol(const struct elf_file *file, const char *name, uint64_t *address);

/* The build ID among @size bytes of notes in the host's byte order. */
struct build_id find_build_id(const uint8_t *notes, size_t size);

/* False for a file that holds only debug information. */
bool elf_file__has_code(const struct elf_file *file);
bool elf_file__has_symtab(const struct elf_file *file);
bool elf_file__has_lines(const struct elf_file *file);

/* True only if both IDs are known and are not the same. */
bool build_id__differs(struct build_id a, struct build_id b);

static inline struct build_id recorded_build_id(const struct cs_etm_binary *binary)
{
	return (struct build_id){ binary->build_id, binary->build_id_size };
}

static inline bool elf_file__is_arm(const struct elf_file *file)
{
	return file->header.e_machine == EM_AARCH64 || file->header.e_machine == EM_ARM;
}

static inline bool section_is_code(const GElf_Shdr *header)
{
	return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR);
}

#endif

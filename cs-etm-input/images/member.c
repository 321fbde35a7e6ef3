// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/member.h"

#include <link.h>
#include <sys/auxv.h>

#include "cs-etm-input/images/elf-file.h"

#define SMALLEST_PAGE 4096

/* The section headers come last. */
static size_t vdso_size(const GElf_Ehdr *header)
{
	return header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
}

/* A kernel keeps it whole at the start of a page, so a stripped vmlinux or an Image serves too. */
static const uint8_t *find_vdso(const uint8_t *bytes, size_t *size)
{
	for (size_t at = SMALLEST_PAGE; at + SELFMAG < *size; at += SMALLEST_PAGE) {
		size_t found = 0, note_size;
		struct elf_file vdso;

		if (memcmp(bytes + at, ELFMAG, SELFMAG) != 0 ||
		    elf_file__begin(&vdso, bytes + at, *size - at))
			continue;
		if (vdso.header.e_machine == EM_AARCH64 &&
		    elf_file__note(&vdso, VERSION_NOTE_OWNER, VERSION_NOTE_TYPE, &note_size))
			found = min_u64(vdso_size(&vdso.header), vdso.size);
		elf_file__close(&vdso);
		if (found) {
			*size = found;
			return bytes + at;
		}
	}
	return NULL;
}

const uint8_t *find_member(const uint8_t *bytes, size_t *size, const char *name)
{
	struct zip zip = zip__open(bytes, *size);
	struct zip_member member;

	if (!strcmp(name, VDSO))
		return find_vdso(bytes, size);
	while (zip__next(&zip, &member))
		if (member.name_size == strlen(name) &&
		    !memcmp(member.name, name, member.name_size)) {
			*size = member.size;
			return bytes + member.offset;
		}
	return NULL;
}

const uint8_t *own_vdso(size_t *size)
{
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);

	*size = vdso ? vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize : 0;
	return (const uint8_t *)vdso;
}

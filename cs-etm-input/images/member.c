// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/member.h"

#include <link.h>
#include <sys/auxv.h>

#define SMALLEST_PAGE 4096
#define MAX_VDSO_SIZE (256u << 10)

/* The sizes, type and owner of the note that holds LINUX_VERSION_CODE. The code follows. */
static const char version_note[] = "\6\0\0\0\4\0\0\0\0\0\0\0Linux\0\0";

uint32_t vdso_version(const uint8_t *bytes, size_t size)
{
	const uint8_t *note = memmem(bytes, size, version_note, sizeof(version_note));

	if (!note || note + sizeof(version_note) + sizeof(uint32_t) > bytes + size)
		return 0;
	return load_le32(note + sizeof(version_note));
}

/* A kernel keeps it whole at the start of a page, so a stripped vmlinux or an Image serves too. */
static const uint8_t *find_vdso(const uint8_t *bytes, size_t *size)
{
	Elf64_Ehdr header;

	for (size_t at = SMALLEST_PAGE; at + sizeof(header) <= *size; at += SMALLEST_PAGE) {
		size_t length;

		memcpy(&header, bytes + at, sizeof(header));
		if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AARCH64)
			continue;
		/* The section headers come last. */
		length = min_u64(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
				 min_u64(*size - at, MAX_VDSO_SIZE));
		if (vdso_version(bytes + at, length)) {
			*size = length;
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

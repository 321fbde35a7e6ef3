// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/member.h"

#include <link.h>
#include <sys/auxv.h>

#include "cs-etm-input/images/elf-file.h"

static const uint8_t *find_vdso(const uint8_t *bytes, size_t *size)
{
	const uint8_t *found = NULL;
	struct elf_file kernel;
	uint64_t start, end;
	GElf_Phdr segment;

	if (elf_file__begin(&kernel, bytes, *size))
		return NULL;
	if (elf_file__find_symbol(&kernel, "vdso_start", &start) &&
	    elf_file__find_symbol(&kernel, "vdso_end", &end)) {
		for (int i = 0; !found && elf_file__next_load(&kernel, &i, &segment);)
			if (start - segment.p_vaddr < segment.p_filesz)
				found = elf_file__bytes(&kernel,
							segment.p_offset + start - segment.p_vaddr,
							end - start);
		*size = end - start;
	}
	elf_file__close(&kernel);
	return found;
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

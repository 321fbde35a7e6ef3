// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/dwarf-file.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* The most that zstd packs into a byte: a block of 128 KiB takes four. */
#define MAX_ZSTD_RATIO (32 << 10)

/* libelf before 0.189 knows only zlib, so the section is given its plain bytes here. */
static int unpack_zstd(struct program *program, Elf *elf, Elf_Scn *section)
{
	size_t header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *raw, *data;
	GElf_Chdr packing;
	GElf_Shdr header;
	char *bytes;

	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
	    !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_BY_ZSTD)
		return 0;
	raw = elf_rawdata(section, NULL);
	data = elf_getdata(section, NULL);
	if (!raw || !data || packing.ch_size / MAX_ZSTD_RATIO > raw->d_size)
		return 0;
	bytes = malloc(packing.ch_size + 1);
	if (!program__keep(program, bytes))
		return -ENOMEM;
	if (ZSTD_decompress(bytes, packing.ch_size, (char *)raw->d_buf + header_size,
			    raw->d_size - header_size) != packing.ch_size)
		return 0;
	raw->d_buf = data->d_buf = bytes;
	raw->d_size = data->d_size = header.sh_size = packing.ch_size;
	raw->d_type = data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	return 0;
}

static int open_elf(struct program *program, int fd, Elf **elf)
{
	int err = 0;

	*elf = dwelf_elf_begin(fd);
	if (!*elf)
		return -ENODATA;
	for (Elf_Scn *section = NULL; !err && (section = elf_nextscn(*elf, section));)
		err = unpack_zstd(program, *elf, section);
	return err;
}

/* A program may have more .dwo files than a process may have descriptors. */
static void let_go(Elf *elf, int fd)
{
	elf_cntl(elf, ELF_C_FDREAD);
	if (fd >= 0)
		close(fd);
}

int dwarf_file__open(struct dwarf_file *dwarf_file, struct program *program,
		     const struct elf_file *file)
{
	int fd = elf_file__descriptor(file), err;

	*dwarf_file = (struct dwarf_file){};
	err = open_elf(program, fd, &dwarf_file->elf);
	/* From the descriptor, libdw learns where to look for the common file of dwz. */
	if (!err)
		dwarf_file->dwarf = dwarf_begin_elf(dwarf_file->elf, DWARF_C_READ, NULL);
	let_go(dwarf_file->elf, fd);
	return err;
}

void dwarf_file__close(struct dwarf_file *dwarf_file)
{
	dwarf_end(dwarf_file->dwarf);
	elf_end(dwarf_file->elf);
	*dwarf_file = (struct dwarf_file){};
}

Elf *dwarf_file__open_elf(struct program *program, const struct elf_file *file)
{
	int fd = elf_file__descriptor(file);
	Elf *elf;
	int err = open_elf(program, fd, &elf);

	let_go(elf, fd);
	if (!err)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf_Data debug_section(Elf *elf, const char *name)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return (Elf_Data){};
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *text = NULL;
		GElf_Shdr header;
		Elf_Data *data;

		if (gelf_getshdr(section, &header))
			text = elf_strptr(elf, names, header.sh_name);
		if (!text || (strncmp(text, ".debug_", 7) && strncmp(text, ".zdebug_", 8)) ||
		    strcmp(strchr(text, '_') + 1, name) != 0)
			continue;
		/* libdw has unpacked only the sections that it knows. */
		if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
			break;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf)
			return *data;
	}
	return (Elf_Data){};
}

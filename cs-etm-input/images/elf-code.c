// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/elf-code.h"

#include <gelf.h>

#include "cs-etm-input/images/module.h"

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	size_t nr_segments;
	const uint8_t *bytes;
	size_t size;
};

/* Recorders cut an ID to 20 bytes, and the older ones pad it to 20 with zeros. */
static bool is_build_id_of(const struct cs_etm_binary *binary, const uint8_t *id, size_t size)
{
	uint8_t recorded[CS_ETM_MAX_BUILD_ID] = {}, found[CS_ETM_MAX_BUILD_ID] = {};

	memcpy(recorded, binary->build_id, min_u64(binary->build_id_size, sizeof(recorded)));
	memcpy(found, id, min_u64(size, sizeof(found)));
	return !memcmp(recorded, found, sizeof(found));
}

bool notes_hold_build_id(const uint8_t *notes, size_t size, const struct cs_etm_binary *binary)
{
	for (uint64_t at = 0; at + sizeof(GElf_Nhdr) <= size;) {
		uint64_t name = at + sizeof(GElf_Nhdr), id;
		GElf_Nhdr note;

		memcpy(&note, notes + at, sizeof(note));
		id = name + ((note.n_namesz + 3ull) & ~3ull);
		if (id + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			return is_build_id_of(binary, notes + id, note.n_descsz);
		at = id + ((note.n_descsz + 3ull) & ~3ull);
	}
	return false;
}

/* Real files have a few small notes. The bounds keep a damaged one from taking long. */
#define MAX_NOTE_AREAS 64
#define MAX_NOTE_AREA (64u << 10)

static bool elf_file__area_holds_id(const struct elf_file *file, uint64_t offset, uint64_t size,
				    const struct cs_etm_binary *binary)
{
	Elf_Data *notes = elf_getdata_rawchunk(file->elf, (int64_t)offset,
					       min_u64(size, MAX_NOTE_AREA), ELF_T_NHDR);

	return notes && notes_hold_build_id(notes->d_buf, notes->d_size, binary);
}

static bool elf_file__is_build_of(const struct elf_file *file, const struct cs_etm_binary *binary)
{
	unsigned int areas = 0;
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (size_t i = 0; i < file->nr_segments && gelf_getphdr(file->elf, (int)i, &segment); i++)
		if (segment.p_type == PT_NOTE && areas++ < MAX_NOTE_AREAS &&
		    elf_file__area_holds_id(file, segment.p_offset, segment.p_filesz, binary))
			return true;
	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_type == SHT_NOTE && areas++ < MAX_NOTE_AREAS &&
		    elf_file__area_holds_id(file, header.sh_offset, header.sh_size, binary))
			return true;
	return false;
}

/* A separate debug file can keep the segments of its program, but its code sections are hollow. */
static bool elf_file__is_debug_only(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	bool hollow = false;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header)) {
		if (!(header.sh_flags & SHF_EXECINSTR) || !header.sh_size)
			continue;
		if (header.sh_type != SHT_NOBITS)
			return false;
		hollow = true;
	}
	return hollow;
}

static bool elf_file__is_cut(const struct elf_file *file)
{
	GElf_Phdr segment;

	if (file->header.e_phnum && !gelf_getphdr(file->elf, 0, &segment))
		return true;
	for (size_t i = 0; i < file->nr_segments && gelf_getphdr(file->elf, (int)i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    segment.p_filesz > file->size - min_u64(segment.p_offset, file->size))
			return !elf_file__is_debug_only(file);
	return false;
}

static bool elf_file__is_arm_code(const struct elf_file *file, const struct cs_etm_binary *binary)
{
	/* `perf inject --jit` labels its images with the machine that it ran on. */
	return file->header.e_machine == EM_AARCH64 || file->header.e_machine == EM_ARM ||
	       !strncmp(basename(binary->path), "jitted-", strlen("jitted-"));
}

/* Adds a part of the file, placed by its file offset, or by its distance from @origin if given. */
static int elf_file__add(const struct elf_file *file, struct found_code *code,
			 const uint64_t *origin, uint64_t address, uint64_t offset, uint64_t size)
{
	uint64_t before;

	if (offset >= file->size)
		return 0;
	size = min_u64(size, file->size - offset);
	if (!origin)
		return found_code__add(code, offset, file->bytes + offset, size);
	before = address < *origin ? min_u64(*origin - address, size) : 0;
	return found_code__add(code, address + before - *origin, file->bytes + offset + before,
			       size - before);
}

static int elf_file__add_code(const struct elf_file *file, struct found_code *code,
			      const uint64_t *origin)
{
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;
	int err = 0;

	for (size_t i = 0;
	     !err && i < file->nr_segments && gelf_getphdr(file->elf, (int)i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			err = elf_file__add(file, code, origin, segment.p_vaddr, segment.p_offset,
					    segment.p_filesz);
	if (err || code->pieces.nr)
		return err;
	/* The JIT images of older perfs have no segments. */
	while (!err && (section = elf_nextscn(file->elf, section)) &&
	       gelf_getshdr(section, &header))
		if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR))
			err = elf_file__add(file, code, origin, header.sh_addr, header.sh_offset,
					    header.sh_size);
	return err;
}

static bool elf_file__find_symbol(const struct elf_file *file, const char *name, uint64_t *address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header = {};
	Elf_Data *symbols;
	GElf_Sym symbol;
	size_t nr;

	while (header.sh_type != SHT_SYMTAB)
		if (!(section = elf_nextscn(file->elf, section)) || !gelf_getshdr(section, &header))
			return false;
	symbols = elf_getdata(section, NULL);
	/* The global symbols, which an anchor is among, come last. */
	nr = header.sh_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	for (; nr && gelf_getsym(symbols, (int)(nr - 1), &symbol); nr--) {
		const char *found = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (found && symbol.st_shndx != SHN_UNDEF && !strcmp(found, name)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

static bool elf_file__find_section(const struct elf_file *file, const char *name, uint64_t *address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)) && gelf_getshdr(section, &header))
		if (!strcmp(elf_section_name(file->elf, &header), name)) {
			*address = header.sh_addr;
			return true;
		}
	return false;
}

/* Counting from the anchor undoes KASLR. In a stripped vmlinux, a section starts at each anchor. */
static int elf_file__add_kernel(const struct elf_file *file, struct found_code *code,
				const char *anchor)
{
	uint64_t origin;

	if (elf_file__find_symbol(file, anchor, &origin) ||
	    (!strcmp(anchor, "_text") && elf_file__find_section(file, ".head.text", &origin)) ||
	    (!strcmp(anchor, "_stext") && elf_file__find_section(file, ".text", &origin)))
		return elf_file__add_code(file, code, &origin);
	return -ENOEXEC;
}

static int elf_file__load(const struct elf_file *file, struct found_code *code,
			  const struct cs_etm_binary *binary)
{
	if (elf_file__is_cut(file) && elf_file__is_arm_code(file, binary))
		return -ENODATA;
	if (binary->build_id_size && !elf_file__is_build_of(file, binary))
		return elf_file__is_arm_code(file, binary) ? -ESTALE : -ENOEXEC;
	if (!binary->build_id_size && !elf_file__is_arm_code(file, binary))
		return -ENOEXEC;
	if (elf_file__is_debug_only(file))
		return -ENOEXEC;
	switch (binary->kind) {
	case CS_ETM_BINARY_FILE:
		return elf_file__add_code(file, code, NULL);
	case CS_ETM_BINARY_KERNEL:
		return elf_file__add_kernel(
			file, code, binary->anchor && *binary->anchor ? binary->anchor : "_text");
	case CS_ETM_BINARY_MODULE:
		return file->header.e_type == ET_REL ?
			       module__load(code, file->elf, binary->address) :
			       -ENOEXEC;
	default:
		return -ENOEXEC;
	}
}

int elf_code__load(struct found_code *code, const struct cs_etm_binary *binary,
		   const uint8_t *bytes, size_t size)
{
	struct elf_file file = { .bytes = bytes, .size = size };
	int err = -ENOEXEC;

	elf_version(EV_CURRENT);
	/* libelf writes to the bytes only if asked to change the file. */
	file.elf = elf_memory((char *)bytes, size);
	if (gelf_getehdr(file.elf, &file.header)) {
		if (elf_getphdrnum(file.elf, &file.nr_segments))
			file.nr_segments = 0;
		err = elf_file__load(&file, code, binary);
	}
	elf_end(file.elf);
	if (!err && !code->pieces.nr)
		err = -ENOEXEC;
	if (err)
		found_code__free(code);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/elf-file.h"

/* Real files have a few small notes. The bounds keep a damaged one from taking long. */
#define MAX_NOTE_AREAS 64
#define MAX_NOTE_AREA (64u << 10)

struct build_id find_build_id(const uint8_t *notes, size_t size)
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
			return (struct build_id){ notes + id, note.n_descsz };
		at = id + ((note.n_descsz + 3ull) & ~3ull);
	}
	return (struct build_id){};
}

static void elf_file__look_for_id(struct elf_file *file, uint64_t offset, uint64_t size)
{
	Elf_Data *notes = elf_getdata_rawchunk(file->elf, (int64_t)offset,
					       min_u64(size, MAX_NOTE_AREA), ELF_T_NHDR);

	if (notes && !file->build_id.size)
		file->build_id = find_build_id(notes->d_buf, notes->d_size);
}

/* Sections come first: the segments of a debug file may no longer match its bytes. */
static void elf_file__read_build_id(struct elf_file *file)
{
	unsigned int areas = 0;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     !file->build_id.size && (section = elf_file__next(file, section, &header));)
		if (header.sh_type == SHT_NOTE && areas++ < MAX_NOTE_AREAS)
			elf_file__look_for_id(file, header.sh_offset, header.sh_size);
	for (int i = 0; !file->build_id.size && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE && areas++ < MAX_NOTE_AREAS)
			elf_file__look_for_id(file, segment.p_offset, segment.p_filesz);
}

int elf_file__begin(struct elf_file *file, const uint8_t *bytes, size_t size)
{
	*file = (struct elf_file){ .bytes = bytes, .size = size };
	elf_version(EV_CURRENT);
	/* libelf writes to the bytes only if asked to change the file. */
	file->elf = elf_memory((char *)bytes, size);
	if (!gelf_getehdr(file->elf, &file->header)) {
		elf_file__close(file);
		return -ENOEXEC;
	}
	elf_file__read_build_id(file);
	return 0;
}

int elf_file__open(struct elf_file *file, struct cs_etm_loader *loader, const char *path)
{
	struct file *loaded;
	int err = loader__reopen(loader, path, &loaded);

	if (err)
		return err == -EINVAL ? -ENOEXEC : err;
	err = elf_file__begin(file, loaded->bytes, loaded->size);
	if (err)
		return err;
	file->loader = loader;
	file->loaded = loaded;
	file->path = loaded->path;
	return 0;
}

void elf_file__close(struct elf_file *file)
{
	elf_end(file->elf);
	*file = (struct elf_file){};
}

int elf_file__descriptor(const struct elf_file *file)
{
	return loader__descriptor(file->loader, file->loaded);
}

bool elf_file__next_load(const struct elf_file *file, int *index, GElf_Phdr *header)
{
	while (gelf_getphdr(file->elf, (*index)++, header))
		if (header->p_type == PT_LOAD)
			return true;
	return false;
}

Elf_Scn *elf_file__next(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	do
		section = elf_nextscn(file->elf, section);
	while (section && !gelf_getshdr(section, header));
	return section;
}

const char *elf_file__section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return "";
	return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file__section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, header));)
		if (header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_file__section_name(file, header), name))
			return section;
	return NULL;
}

const uint8_t *elf_file__bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (!size || offset > file->size || size > file->size - offset)
		return NULL;
	return file->bytes + offset;
}

bool elf_file__find_symbol(const struct elf_file *file, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(elf_file__section(file, ".symtab", &header), NULL);
	size_t nr = table ? table->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT) : 0;
	GElf_Sym symbol;

	/* The global symbols come last. */
	for (; nr && gelf_getsym(table, (int)(nr - 1), &symbol); nr--) {
		const char *found = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (found && symbol.st_shndx != SHN_UNDEF && !strcmp(found, name)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool elf_file__has_code(const struct elf_file *file)
{
	bool emptied = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, &header));) {
		if (!section_is_code(&header) || !header.sh_size)
			continue;
		if (header.sh_type != SHT_NOBITS)
			return true;
		emptied = true;
	}
	return file->elf && !emptied;
}

bool elf_file__has_symtab(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file__section(file, ".symtab", &header);
}

Elf_Scn *elf_file__lines(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file__section(file, ".debug_line", &header) ?:
		       elf_file__section(file, ".zdebug_line", &header);
}

bool elf_file__has_lines(const struct elf_file *file)
{
	return elf_file__lines(file);
}

/* perf cuts long IDs to 20 bytes, and its older versions pad short ones with zeros. */
bool build_id__differs(struct build_id a, struct build_id b)
{
	if (!a.size || !b.size)
		return false;
	for (size_t i = 0; i < CS_ETM_MAX_BUILD_ID; i++)
		if ((i < a.size ? a.bytes[i] : 0) != (i < b.size ? b.bytes[i] : 0))
			return true;
	return false;
}

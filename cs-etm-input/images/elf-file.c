// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/elf-file.h"

/* Real files have a few small notes. The bounds keep a damaged one from taking long. */
#define MAX_NOTE_AREAS 64
#define MAX_NOTE_AREA (64u << 10)

const uint8_t *find_note(const uint8_t *notes, const char *owner, uint32_t type, size_t *size)
{
	for (uint64_t at = 0; at + sizeof(GElf_Nhdr) <= *size;) {
		uint64_t name = at + sizeof(GElf_Nhdr), content;
		GElf_Nhdr note;

		memcpy(&note, notes + at, sizeof(note));
		content = name + ((note.n_namesz + 3ull) & ~3ull);
		if (content + note.n_descsz > *size)
			break;
		if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
		    !memcmp(notes + name, owner, note.n_namesz)) {
			*size = note.n_descsz;
			return notes + content;
		}
		at = content + ((note.n_descsz + 3ull) & ~3ull);
	}
	*size = 0;
	return NULL;
}

/* The notes at @offset, in the host's byte order. Sets @found to their size. */
static const uint8_t *elf_file__notes_at(const struct elf_file *file, uint64_t offset,
					 uint64_t size, size_t *found)
{
	Elf_Data *notes = elf_getdata_rawchunk(file->elf, (int64_t)offset,
					       min_u64(size, MAX_NOTE_AREA), ELF_T_NHDR);

	*found = notes ? notes->d_size : 0;
	return notes ? notes->d_buf : NULL;
}

const uint8_t *elf_file__note(const struct elf_file *file, const char *owner, uint32_t type,
			      size_t *size)
{
	const uint8_t *notes, *found = NULL;
	unsigned int areas = 0;
	GElf_Phdr segment;
	GElf_Shdr header;

	*size = 0;
	for (Elf_Scn *section = NULL; !found && (section = elf_file__next(file, section, &header));)
		if (header.sh_type == SHT_NOTE && areas++ < MAX_NOTE_AREAS) {
			notes = elf_file__notes_at(file, header.sh_offset, header.sh_size, size);
			found = find_note(notes, owner, type, size);
		}
	for (int i = 0; !found && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE && areas++ < MAX_NOTE_AREAS) {
			notes = elf_file__notes_at(file, segment.p_offset, segment.p_filesz, size);
			found = find_note(notes, owner, type, size);
		}
	return found;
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
	file->build_id.bytes =
		elf_file__note(file, ELF_NOTE_GNU, NT_GNU_BUILD_ID, &file->build_id.size);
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

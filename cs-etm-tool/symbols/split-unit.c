// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/symbols/split-unit.h"

#include <dwarf.h>
#include <stdio.h>

#define INDEX_HEADER_SIZE 16

enum {
	INFO,
	ABBREVIATIONS,
	STRING_OFFSETS,
	RANGE_LISTS,
	STRINGS,
	ADDRESSES,
	RANGES,
	NR_SECTIONS
};

static const struct {
	const char *name;
	unsigned int column; /* in a package's index; 0 if all units share the section */
} sections[NR_SECTIONS] = {
	[INFO] = { "info.dwo", DW_SECT_INFO },
	[ABBREVIATIONS] = { "abbrev.dwo", DW_SECT_ABBREV },
	[STRING_OFFSETS] = { "str_offsets.dwo", DW_SECT_STR_OFFSETS },
	[RANGE_LISTS] = { "rnglists.dwo", DW_SECT_RNGLISTS },
	[STRINGS] = { "str.dwo", 0 },
	[ADDRESSES] = { "addr.dwo", 0 },
	[RANGES] = { "ranges.dwo", 0 },
};

struct search {
	struct split_unit *unit;
	struct program *program;
	Dwarf_Die *skeleton;
	uint64_t id;
	int error;
};

static const char *die__text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static uint64_t die__offset(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

const char *split_unit__name(Dwarf_Die *skeleton)
{
	return die__text(skeleton, DW_AT_dwo_name) ?: die__text(skeleton, DW_AT_GNU_dwo_name);
}

static Elf_Data slice(Elf_Data whole, uint64_t offset, uint64_t size)
{
	if (offset >= whole.d_size)
		return (Elf_Data){};
	whole.d_buf = (char *)whole.d_buf + offset;
	whole.d_size = min_u64(size, whole.d_size - offset);
	return whole;
}

/* The row of unit @id in a package's hash table, from 1; 0 if there is none. */
static uint64_t find_row(const uint8_t *table, uint64_t nr_slots, uint64_t id)
{
	uint64_t slot = id;

	for (uint64_t tries = 0; tries < nr_slots; tries++, slot += id >> 32 | 1) {
		uint32_t row = load_le32(table + 8 * nr_slots + 4 * (slot % nr_slots));

		if (!row || load_le64(table + 8 * (slot % nr_slots)) == id)
			return row;
	}
	return 0;
}

/* Narrows @parts to the share of unit @id. False if the package lacks it. */
static bool take_share(Elf_Data index, uint64_t id, Elf_Data *parts)
{
	const uint8_t *bytes = index.d_buf, *columns;
	uint64_t nr_columns, nr_rows, nr_slots, row;

	if (index.d_size < INDEX_HEADER_SIZE)
		return false;
	nr_columns = (uint8_t)load_le32(bytes + 4);
	nr_rows = load_le32(bytes + 8);
	nr_slots = load_le32(bytes + 12);
	if (index.d_size < INDEX_HEADER_SIZE + 12 * nr_slots + 4 * nr_columns * (1 + 2 * nr_rows))
		return false;
	row = find_row(bytes + INDEX_HEADER_SIZE, nr_slots, id);
	if (!row || row > nr_rows)
		return false;
	columns = bytes + INDEX_HEADER_SIZE + 12 * nr_slots;
	for (const uint8_t *column = columns; column < columns + 4 * nr_columns; column += 4)
		for (size_t i = 0; i < NR_SECTIONS; i++)
			if (sections[i].column && sections[i].column == load_le32(column))
				parts[i] =
					slice(parts[i], load_le32(column + 4 * nr_columns * row),
					      load_le32(column + 4 * nr_columns * (nr_rows + row)));
	return true;
}

static bool add_section(Elf *elf, size_t name, unsigned int type, Elf_Data contents)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;
	GElf_Shdr header = { .sh_name = name, .sh_type = type, .sh_size = contents.d_size };

	if (!data)
		return false;
	data->d_buf = contents.d_buf;
	data->d_size = contents.d_size;
	return gelf_update_shdr(section, &header);
}

static int make_view(struct search *search, Elf *model, const Elf_Data *parts)
{
	static char names[NR_SECTIONS + 1][32]; /* the same for every view */
	struct dwarf_file *view = &search->unit->view;
	GElf_Ehdr header;

	view->elf = elf_clone(model, ELF_C_EMPTY);
	if (!view->elf || !gelf_getehdr(model, &header) ||
	    !gelf_newehdr(view->elf, gelf_getclass(model)) ||
	    !add_section(view->elf, 0, SHT_STRTAB,
			 (Elf_Data){ .d_buf = names, .d_size = sizeof(names) }))
		return -ENOMEM;
	for (size_t i = 0; i < NR_SECTIONS; i++) {
		snprintf(names[i + 1], sizeof(names[0]), ".debug_%s", sections[i].name);
		if (!add_section(view->elf, (i + 1) * sizeof(names[0]), SHT_PROGBITS, parts[i]))
			return -ENOMEM;
	}
	header.e_shstrndx = 1;
	header.e_shnum = NR_SECTIONS + 2;
	if (gelf_update_ehdr(view->elf, &header))
		view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return 0;
}

static int search__look_in(struct search *search, Elf *elf)
{
	Elf *program = dwarf_getelf(dwarf_cu_getdwarf(search->skeleton->cu));
	Elf_Data parts[NR_SECTIONS], index = debug_section(elf, "cu_index");
	struct split_unit *unit = search->unit;
	Dwarf_CU *cursor = NULL;
	uint64_t id;

	for (size_t i = 0; i <= STRINGS; i++)
		parts[i] = debug_section(elf, sections[i].name);
	if (index.d_size && !take_share(index, search->id, parts))
		return -ENOENT;
	parts[ADDRESSES] = slice(debug_section(program, "addr"),
				 die__offset(search->skeleton, DW_AT_addr_base) +
					 die__offset(search->skeleton, DW_AT_GNU_addr_base),
				 UINT64_MAX);
	parts[RANGES] = slice(debug_section(program, "ranges"),
			      die__offset(search->skeleton, DW_AT_GNU_ranges_base), UINT64_MAX);
	if (make_view(search, elf, parts))
		return -ENOMEM;
	while (!dwarf_get_units(unit->view.dwarf, cursor, &cursor, NULL, NULL, &unit->root, NULL))
		if (!dwarf_cu_info(cursor, NULL, NULL, NULL, NULL, &id, NULL, NULL) &&
		    id == search->id)
			return 0;
	dwarf_file__close(&unit->view);
	return -ENOENT;
}

/* Keeps @file in unit->dwo if it has the unit. A failure other than that ends the search too. */
static bool search__accept(const struct elf_file *file, void *context)
{
	struct search *search = context;
	struct dwarf_file *dwo = &search->unit->dwo;

	search->error = dwarf_file__open(dwo, search->program, file);
	search->error = search->error ?: search__look_in(search, dwo->elf);
	if (search->error == -ENODATA)
		search->error = -ENOENT;
	if (search->error == -ENOENT)
		dwarf_file__close(dwo);
	return search->error != -ENOENT;
}

static int search__try(struct search *search, const char *first, const char *second,
		       const char *third)
{
	struct elf_file file = {};
	char *path;

	if (asprintf(&path, "%s%s%s", first, second, third) < 0)
		return -ENOMEM;
	search->error = -ENOENT;
	program__find_companion(search->program, path, search__accept, search, &file);
	elf_file__close(&file);
	free(path);
	return search->error;
}

static int search__try_package(struct search *search, struct split_package *package)
{
	int err;

	if (package->sought)
		return package->file.elf ? search__look_in(search, package->file.elf) : -ENOENT;
	package->sought = true;
	err = search__try(search, search->program->recorded_path, ".dwp", "");
	if (err == -ENOENT)
		err = search__try(search, program__path(search->program), ".dwp", "");
	package->file = search->unit->dwo;
	search->unit->dwo = (struct dwarf_file){};
	return err;
}

int split_unit__open(struct split_unit *unit, struct program *program, Dwarf_Die *skeleton,
		     struct split_package *package)
{
	struct search search = { .unit = unit, .program = program, .skeleton = skeleton };
	const char *name = split_unit__name(skeleton);
	const char *directory = name[0] == '/' ? NULL : die__text(skeleton, DW_AT_comp_dir);
	Dwarf_Attribute attribute;
	int err;

	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &search.id, NULL, NULL);
	dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &attribute), &unit->base_address);
	err = search__try_package(&search, package);
	if (err == -ENOENT)
		err = search__try(&search, directory ?: "", directory ? "/" : "", name);
	return err;
}

void split_unit__close(struct split_unit *unit)
{
	dwarf_file__close(&unit->view);
	dwarf_file__close(&unit->dwo);
}

// SPDX-License-Identifier: GPL-2.0
/* A module's tables of patch sites. They hold only relocations, one for each field. */
#include "cs-etm-input/kernel/module-link.h"

#define MAX_FIELDS 3

struct reading {
	const struct linked_module *module;
	struct patcher *patcher;
};

struct entry {
	const uint8_t *bytes;
	const struct relocation *fields[MAX_FIELDS]; /* by their offset, in words */
};

static uint64_t place_of(const struct reading *reading, const struct relocation *field)
{
	uint64_t place;

	return module_layout__place(&reading->module->layout, &field->symbol, &place) ?
		       place + field->addend :
		       UNKNOWN_PLACE;
}

static int add_alternative(const struct reading *reading, const struct entry *entry)
{
	const struct relocation *replacement = entry->fields[1];
	uint64_t place = place_of(reading, replacement), callback;

	if (!entry->bytes[ALTERNATIVE_NEW_LENGTH_AT] &&
	    strcmp(replacement->name, NOPS_CALLBACK) != 0)
		place = imports__find(reading->module->imports, replacement->name, &callback) ?
				callback - reading->module->address :
				0;
	return patcher__add_alternative(reading->patcher, entry->bytes,
					place_of(reading, entry->fields[0]), place);
}

/* A key of the kernel's is known by its address. Those of modules only need to be told apart. */
static uint64_t key_of(const struct reading *reading, const struct relocation *field)
{
	const struct linked_module *module = reading->module;
	uint64_t address;

	if (field->symbol.st_shndx != SHN_UNDEF)
		address = (hash_pair(module->address, field->symbol.st_shndx) << 16) +
			  field->symbol.st_value;
	else if (!imports__find(module->imports, field->name, &address))
		address = hash_bytes(field->name, strlen(field->name)) << 16;
	return address + field->addend;
}

static int add_jump_entry(const struct reading *reading, const struct entry *entry)
{
	if (!entry->fields[2])
		return 0;
	return patcher__add_static_key(reading->patcher, place_of(reading, entry->fields[0]),
				       place_of(reading, entry->fields[1]),
				       key_of(reading, entry->fields[2]));
}

static int add_table(const struct reading *reading, const GElf_Shdr *header,
		     const relocations *table, size_t entry_size,
		     int (*add)(const struct reading *reading, const struct entry *entry))
{
	const uint8_t *bytes =
		elf_file__bytes(reading->module->layout.file, header->sh_offset, header->sh_size);
	size_t nr = bytes ? header->sh_size / entry_size : 0;
	struct entry *entries = calloc(nr + 1, sizeof(*entries));
	int err = 0;

	if (!entries)
		return -ENOMEM;
	array_for_each(field, table) {
		uint64_t index = field->offset / entry_size;
		uint64_t word = field->offset % entry_size / sizeof(uint32_t);

		if (index < nr && word < MAX_FIELDS)
			entries[index].fields[word] = field;
	}
	for (size_t i = 0; !err && i < nr; i++) {
		entries[i].bytes = bytes + i * entry_size;
		if (entries[i].fields[0] && entries[i].fields[1])
			err = add(reading, &entries[i]);
	}
	free(entries);
	return err;
}

static int visit(void *context, size_t section, const relocations *table)
{
	const struct reading *reading = context;
	const struct elf_file *file = reading->module->layout.file;
	GElf_Shdr header;
	const char *name;

	if (!gelf_getshdr(elf_getscn(file->elf, section), &header))
		return 0;
	name = elf_file__section_name(file, &header);
	if (!strcmp(name, ".altinstructions"))
		return add_table(reading, &header, table, ALTERNATIVE_SIZE, add_alternative);
	if (!strcmp(name, "__jump_table"))
		return add_table(reading, &header, table, JUMP_ENTRY_SIZE, add_jump_entry);
	return 0;
}

static int add_functions(const struct linked_module *module, struct patcher *patcher)
{
	GElf_Shdr header;
	Elf_Data *table =
		elf_getdata(elf_file__section(module->layout.file, ".symtab", &header), NULL);
	GElf_Sym symbol;
	uint64_t place;
	int err = 0;

	for (int i = 0; !err && gelf_getsym(table, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    module_layout__place(&module->layout, &symbol, &place))
			err = patcher__add_function(patcher, place, module->ftrace_caller);
	return err;
}

int linked_module__add_patches(const struct linked_module *module, struct patcher *patcher)
{
	struct reading reading = { module, patcher };
	int err;

	if (module->layout.file->header.e_machine != EM_AARCH64)
		return 0;
	patcher->built = &module->code;
	err = module_file__visit_relocations(module->layout.file, visit, &reading);
	return err || !module->layout.ftrace_veneers ? err : add_functions(module, patcher);
}

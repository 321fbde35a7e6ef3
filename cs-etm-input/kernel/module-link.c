// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/module-link.h"

#include "cs-etm-input/kernel/a64.h"
#include "cs-etm-input/kernel/tables.h"

#define JUMP_ENTRY_SIZE_A32 12

struct linker {
	struct linked_module *module;
	uint8_t *text;
	uint8_t *is_known; /* for each halfword of it */
	uint64_t next_veneer, last_target;
	bool lost_count; /* of the veneers: a branch may or may not have taken one */
};

bool imports__find(const struct imports *imports, const char *name, uint64_t *address)
{
	if (exports__find(&imports->from_modules, name, address))
		return true;
	if (!imports->kernel || !exports__find(&imports->kernel->exports, name, address))
		return false;
	*address += imports->kernel_address;
	return true;
}

static int lay_out(struct module_layout *layout, const struct elf_file *file, uint64_t address,
		   const struct imports *imports)
{
	return module_layout__init(
		layout, file,
		imports->names && module_file__avoids_page_ends(file, address, imports->names));
}

static bool is_near_page_end(uint64_t address)
{
	return address % A64_PAGE >= A64_PAGE - 2 * A64_BYTES;
}

int imports__add_module(struct imports *imports, const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(elf_file__section(file, ".symtab", &header), NULL);
	struct module_layout layout;
	int err = lay_out(&layout, file, address, imports);
	GElf_Sym symbol;

	for (int i = 0; !err && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		uint64_t place;

		if (name && GELF_ST_BIND(symbol.st_info) != STB_LOCAL &&
		    module_layout__place(&layout, &symbol, &place))
			err = exports__add(&imports->from_modules, name, address + place);
	}
	module_layout__free(&layout);
	return err;
}

static void linker__mark(struct linker *linker, uint64_t place, uint64_t size, bool is_known)
{
	uint64_t code_size = linker->module->layout.code_size;

	if (place < code_size)
		memset(linker->is_known + place / 2, is_known,
		       (min_u64(size, code_size - place) + 1) / 2);
}

static void linker__copy_sections(struct linker *linker)
{
	const struct module_layout *layout = &linker->module->layout;
	GElf_Shdr header;

	for (Elf_Scn *each = NULL; (each = elf_file__next(layout->file, each, &header));) {
		const struct placed_section *section = &layout->sections[elf_ndxscn(each)];
		const uint8_t *bytes =
			elf_file__bytes(layout->file, header.sh_offset, section->size);

		if (section->role != SECTION_CODE || header.sh_type == SHT_NOBITS || !bytes)
			continue;
		memcpy(linker->text + section->place, bytes, section->size);
		linker__mark(linker, section->place, section->size, true);
	}
}

static int linker__write_veneer(struct linker *linker, uint64_t place, uint64_t target,
				const char *name)
{
	struct veneer veneer = { place, strdup(name) };

	veneer__write(linker->text + place, linker->module->address + place, target);
	linker__mark(linker, place, VENEER_SIZE, true);
	if (veneer.name && !array__push(&linker->module->veneers, veneer))
		return 0;
	free(veneer.name);
	return -ENOMEM;
}

/* Turns @target into the address of its veneer. Returns 0, -ENOENT if that is unknown, or -ENOMEM. */
static int linker__detour(struct linker *linker, uint64_t *target, const char *name)
{
	const struct module_layout *layout = &linker->module->layout;
	const struct placed_section *room = &layout->sections[layout->veneers];
	int err = 0;

	if (linker->lost_count || room->role != SECTION_VENEERS)
		return -ENOENT;
	/* Only the latest is ever used again. */
	if (!linker->next_veneer || *target != linker->last_target) {
		if (layout->avoids_page_ends &&
		    is_near_page_end(linker->module->address + room->place + linker->next_veneer))
			linker->next_veneer += VENEER_SIZE;
		if (linker->next_veneer + VENEER_SIZE > room->size)
			return -ENOENT;
		err = linker__write_veneer(linker, room->place + linker->next_veneer, *target,
					   name);
		linker->next_veneer += VENEER_SIZE;
		linker->last_target = *target;
	}
	*target = linker->module->address + room->place + linker->next_veneer - VENEER_SIZE;
	return err;
}

static bool linker__resolve(const struct linker *linker, const struct relocation *relocation,
			    uint64_t *target)
{
	const struct linked_module *module = linker->module;

	if (module_layout__place(&module->layout, &relocation->symbol, target))
		*target += module->address;
	else if (relocation->symbol.st_shndx != SHN_UNDEF ||
		 !imports__find(module->imports, relocation->name, target))
		return false;
	*target += relocation->addend;
	return true;
}

static int linker__aim(struct linker *linker, uint64_t place, const struct relocation *relocation,
		       struct branch_field field)
{
	uint64_t address = linker->module->address + place, target;
	bool can_detour = field.bits == FIELD_B.bits;
	int err = 0;

	if (!linker__resolve(linker, relocation, &target)) {
		linker->lost_count |= can_detour && relocation->symbol.st_shndx == SHN_UNDEF;
		err = -ENOENT;
	} else if (!a64__reaches(field, target - address)) {
		err = can_detour ? linker__detour(linker, &target, relocation->name) : -ENOENT;
	}
	if (err == -ENOENT)
		linker__mark(linker, place, A64_BYTES, false);
	else if (!err)
		store_le32(linker->text + place,
			   a64__aim(load_le32(linker->text + place), field, target - address));
	return err == -ENOENT ? 0 : err;
}

static int linker__fix_a64(struct linker *linker, uint64_t place,
			   const struct relocation *relocation)
{
	const struct linked_module *module = linker->module;

	/* It becomes a branch to a veneer if its data is far away, which no file tells. */
	if (module->layout.avoids_page_ends && relocation__is_adrp(relocation) &&
	    is_near_page_end(module->address + place)) {
		linker__mark(linker, place, A64_BYTES, false);
		linker->lost_count = true;
	}
	switch (relocation->type) {
	case R_AARCH64_CALL26:
	case R_AARCH64_JUMP26:
		return linker__aim(linker, place, relocation, FIELD_B);
	case R_AARCH64_CONDBR19:
		return linker__aim(linker, place, relocation, FIELD_CONDITIONAL);
	case R_AARCH64_TSTBR14:
		return linker__aim(linker, place, relocation, FIELD_TEST_BIT);
	default:
		return 0;
	}
}

static bool is_a32_branch(uint32_t type)
{
	return type == R_ARM_PC24 || type == R_ARM_CALL || type == R_ARM_JUMP24 ||
	       type == R_ARM_THM_PC22 || type == R_ARM_THM_JUMP24 || type == R_ARM_THM_JUMP19;
}

/* Only A64 trace is surveyed for the static keys' values. */
static void linker__leave_out_a32_keys(struct linker *linker, size_t section,
				       const relocations *table)
{
	const struct module_layout *layout = &linker->module->layout;
	const uint8_t *entries;
	GElf_Shdr header;
	uint64_t place;

	if (!gelf_getshdr(elf_getscn(layout->file->elf, section), &header) ||
	    strcmp(elf_file__section_name(layout->file, &header), "__jump_table") != 0)
		return;
	entries = elf_file__bytes(layout->file, header.sh_offset, header.sh_size);
	array_for_each(each, table)
		if (entries && each->offset % JUMP_ENTRY_SIZE_A32 == 0 &&
		    each->offset / JUMP_ENTRY_SIZE_A32 < header.sh_size / JUMP_ENTRY_SIZE_A32 &&
		    module_layout__place(layout, &each->symbol, &place))
			linker__mark(linker, place + load_le32(entries + each->offset), A64_BYTES,
				     false);
}

static int linker__relocate(void *context, size_t index, const relocations *table)
{
	struct linker *linker = context;
	const struct module_layout *layout = &linker->module->layout;
	const struct placed_section *section = &layout->sections[index];
	bool is_a64 = layout->file->header.e_machine != EM_ARM;
	int err = 0;

	if (!is_a64)
		linker__leave_out_a32_keys(linker, index, table);
	if (section->role != SECTION_CODE || section->size < A64_BYTES)
		return 0;
	array_for_each(each, table) {
		if (err || each->offset > section->size - A64_BYTES)
			continue;
		if (is_a64)
			err = linker__fix_a64(linker, section->place + each->offset, each);
		else if (is_a32_branch(each->type))
			linker__mark(linker, section->place + each->offset, A64_BYTES, false);
	}
	return err;
}

static int linker__reach_ftrace(struct linker *linker)
{
	struct linked_module *module = linker->module;
	const struct placed_section *room = &module->layout.sections[module->layout.ftrace_veneers];
	uint64_t caller;

	if (room->role != SECTION_VENEERS ||
	    !imports__find(module->imports, FTRACE_CALLER, &caller))
		return 0;
	module->ftrace_caller = caller - module->address;
	if (!a64__reaches(FIELD_B, module->ftrace_caller))
		module->ftrace_caller = room->place;
	return linker__write_veneer(linker, room->place, caller, FTRACE_CALLER);
}

static int linker__add_pieces(struct linker *linker)
{
	uint64_t size = linker->module->layout.code_size;
	int err = 0;

	for (uint64_t start = 0, end; !err && start < size; start = end + 2) {
		for (end = start; end < size && linker->is_known[end / 2];)
			end += 2;
		err = found_code__add(&linker->module->code, start, linker->text + start,
				      min_u64(end, size) - start);
	}
	return err;
}

static int linker__link(struct linker *linker)
{
	int err;

	linker__copy_sections(linker);
	err = module_file__visit_relocations(linker->module->layout.file, linker__relocate, linker);
	if (!err)
		err = linker__reach_ftrace(linker);
	return err ?: linker__add_pieces(linker);
}

int linked_module__init(struct linked_module *module, const struct elf_file *file, uint64_t address,
			const struct imports *imports)
{
	struct linker linker = { .module = module };
	uint64_t size;
	int err;

	*module = (struct linked_module){ .imports = imports,
					  .address = address,
					  .ftrace_caller = UNKNOWN_PLACE };
	err = lay_out(&module->layout, file, address, imports);
	size = module->layout.code_size;
	if (err || !size)
		return err ?: -ENOEXEC;
	linker.text = calloc(1, size);
	linker.is_known = calloc(1, size / 2 + 1);
	module->code.memory = (struct blob){ .bytes = linker.text, .size = size };
	err = linker.text && linker.is_known ? linker__link(&linker) : -ENOMEM;
	free(linker.is_known);
	return err;
}

void veneers__free(veneers *list)
{
	array_for_each(veneer, list)
		free(veneer->name);
	array__free(list);
}

void linked_module__free(struct linked_module *module)
{
	module_layout__free(&module->layout);
	found_code__free(&module->code);
	veneers__free(&module->veneers);
}

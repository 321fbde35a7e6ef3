// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/module-layout.h"

#include "cs-etm-input/kernel/a64.h"

#define MAX_MODULE_CODE (128u << 20) /* as far as a branch reaches */
#define VENEERS_ALIGNMENT 64

const char *module_file__info(const struct elf_file *file, const char *key)
{
	size_t length = strlen(key);
	const char *at = NULL, *end;
	GElf_Shdr header;

	if (elf_file__section(file, ".modinfo", &header))
		at = (const char *)elf_file__bytes(file, header.sh_offset, header.sh_size);
	if (!at || at[header.sh_size - 1])
		return "";
	for (end = at + header.sh_size; at < end; at += strlen(at) + 1)
		if (!strncmp(at, key, length) && at[length] == '=')
			return at + length + 1;
	return "";
}

static bool may_need_veneer(const struct relocation *relocation, size_t section)
{
	return (relocation->type == R_AARCH64_CALL26 || relocation->type == R_AARCH64_JUMP26) &&
	       relocation->symbol.st_shndx != section;
}

static int by_target(const void *left, const void *right)
{
	const struct relocation *a = left, *b = right;

	if (a->type != b->type)
		return compare_u64(a->type, b->type);
	return compare_u64(a->symbol_index, b->symbol_index) ?:
		       compare_u64(a->addend ^ BIT(63), b->addend ^ BIT(63));
}

/*
 * The order decides which veneer a branch gets. The loader brings those that may need one to the front
 * from both ends, and sorts them, all but the one at which the two ends meet.
 */
static void order_as_loader(relocations *table, size_t section)
{
	struct relocation *all = table->items;
	size_t front = 0, back = table->nr ? table->nr - 1 : 0;

	while (front < back) {
		struct relocation last = all[back];

		if (may_need_veneer(&all[front], section)) {
			front++;
		} else if (!may_need_veneer(&last, section)) {
			back--;
		} else {
			all[back] = all[front];
			all[front] = last;
		}
	}
	if (front)
		qsort(all, front, sizeof(*all), by_target);
}

static bool read_entry(Elf_Data *table, int index, GElf_Rela *entry)
{
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, entry);
	if (!gelf_getrel(table, index, &plain))
		return false;
	*entry = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static int read_relocations(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			    relocations *table)
{
	Elf_Scn *symbol_section = elf_getscn(file->elf, header->sh_link);
	Elf_Data *entries = elf_getdata(section, NULL),
		 *symbols = elf_getdata(symbol_section, NULL);
	GElf_Shdr symbols_header;
	GElf_Rela entry;

	table->nr = 0;
	if (!entries || !symbols || !gelf_getshdr(symbol_section, &symbols_header))
		return -ENOEXEC;
	for (int i = 0; read_entry(entries, i, &entry); i++) {
		struct relocation relocation = { .offset = entry.r_offset,
						 .addend = entry.r_addend,
						 .type = GELF_R_TYPE(entry.r_info),
						 .symbol_index = GELF_R_SYM(entry.r_info) };

		if (gelf_getsym(symbols, (int)relocation.symbol_index, &relocation.symbol))
			relocation.name = elf_strptr(file->elf, symbols_header.sh_link,
						     relocation.symbol.st_name);
		relocation.name = relocation.name ?: "";
		if (array__push(table, relocation))
			return -ENOMEM;
	}
	return 0;
}

int module_file__visit_relocations(const struct elf_file *file,
				   int (*visit)(void *context, size_t section,
						const relocations *table),
				   void *context)
{
	size_t left = file->size;
	GElf_Shdr header, target;
	relocations table = {};
	int err = 0;

	for (Elf_Scn *section = NULL; !err && (section = elf_file__next(file, section, &header));) {
		if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    !gelf_getshdr(elf_getscn(file->elf, header.sh_info), &target) ||
		    !(target.sh_flags & SHF_ALLOC))
			continue;
		/* Tables that add up to more than the file overlap, and could take for ever. */
		err = header.sh_size > left ? -ENOEXEC :
					      read_relocations(file, section, &header, &table);
		if (err)
			break;
		left -= header.sh_size;
		if (file->header.e_machine == EM_AARCH64 && section_is_code(&target))
			order_as_loader(&table, header.sh_info);
		err = visit(context, header.sh_info, &table);
	}
	array__free(&table);
	return err;
}

static int count_veneers(void *context, size_t section, const relocations *table)
{
	struct module_layout *layout = context;
	struct placed_section *code = &layout->sections[section];
	const uint64_t per_page = A64_PAGE / VENEER_SIZE;
	uint64_t nr = 0;

	if (code->role != SECTION_CODE)
		return 0;
	array_for_each(each, table) {
		/* At this alignment, a zero bit of its offset keeps it from the last two words. */
		uint64_t safe = 2ull << __builtin_ctzll(~(each->offset | 7) | A64_PAGE);

		if (may_need_veneer(each, section))
			nr += each->addend || each == table->items || by_target(each - 1, each);
		else if (layout->avoids_page_ends && relocation__is_adrp(each) && safe > A64_PAGE)
			nr++;
		else if (layout->avoids_page_ends && relocation__is_adrp(each))
			code->alignment = max_u64(code->alignment, safe);
	}
	if (layout->avoids_page_ends)
		nr += (nr + per_page - 1) / per_page;
	layout->sections[layout->veneers].size += nr * VENEER_SIZE;
	return 0;
}

/* From Linux 5.5 to 6.1, ftrace has a second caller, which saves all registers. */
static uint64_t ftrace_veneers_size(const char *version)
{
	char *rest;
	unsigned long major = strtoul(version, &rest, 10);
	unsigned long release = major << 16 | (*rest ? strtoul(rest + 1, NULL, 10) : 0);

	return release >= (5 << 16 | 5) && release <= (6 << 16 | 1) ? 2 * VENEER_SIZE : VENEER_SIZE;
}

static void assign_roles(struct module_layout *layout)
{
	const struct elf_file *file = layout->file;
	const char *version = module_file__info(file, "vermagic");
	bool keeps_exit = !*version || strstr(version, " mod_unload");
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, &header));) {
		struct placed_section *placed = &layout->sections[elf_ndxscn(section)];
		const char *name = elf_file__section_name(file, &header);
		bool is_init =
			!strncmp(name, ".init", 5) || (!keeps_exit && !strncmp(name, ".exit", 5));

		placed->size = header.sh_size;
		placed->alignment = header.sh_addralign ?: 1;
		if (!strcmp(name, ".plt") && !layout->veneers) {
			layout->veneers = elf_ndxscn(section);
			*placed = (struct placed_section){ 0, VENEER_SIZE, SECTION_VENEERS,
							   VENEERS_ALIGNMENT };
		} else if (!strcmp(name, ".text.ftrace_trampoline") && !layout->ftrace_veneers) {
			layout->ftrace_veneers = elf_ndxscn(section);
			*placed = (struct placed_section){ 0, ftrace_veneers_size(version),
							   SECTION_VENEERS, A64_BYTES };
		} else if (section_is_code(&header)) {
			placed->role = is_init ? SECTION_INIT_CODE : SECTION_CODE;
		} else if (header.sh_flags & SHF_ALLOC) {
			placed->role = SECTION_DATA;
		}
	}
}

/* Places the sections with roles from @first to @last, in the order of the file. */
static void place_sections(struct module_layout *layout, enum section_role first,
			   enum section_role last, uint64_t *end)
{
	for (size_t i = 0; i < layout->nr_sections; i++) {
		struct placed_section *section = &layout->sections[i];

		if (section->role < first || section->role > last)
			continue;
		section->place = *end + (-*end & (section->alignment - 1));
		*end = section->place + section->size;
	}
}

static void find_code_size(struct module_layout *layout)
{
	bool is_true = true;

	for (size_t i = 0; i < layout->nr_sections; i++) {
		struct placed_section *section = &layout->sections[i];

		if (section->role != SECTION_CODE && section->role != SECTION_VENEERS)
			continue;
		/* 32-bit kernels count their veneers in other ways. */
		is_true &= (section->role == SECTION_CODE ||
			    layout->file->header.e_machine != EM_ARM) &&
			   section->place >= layout->code_size &&
			   section->place <= MAX_MODULE_CODE &&
			   section->size <= MAX_MODULE_CODE - section->place;
		if (is_true)
			layout->code_size = section->place + section->size;
		else
			section->role = SECTION_MISPLACED_CODE;
	}
}

int module_layout__init(struct module_layout *layout, const struct elf_file *file,
			bool avoids_page_ends)
{
	uint64_t end = 0;
	int err = 0;

	*layout = (struct module_layout){ .file = file, .avoids_page_ends = avoids_page_ends };
	if (elf_getshdrnum(file->elf, &layout->nr_sections) || !layout->nr_sections)
		return -ENOEXEC;
	layout->sections = calloc(layout->nr_sections, sizeof(*layout->sections));
	if (!layout->sections)
		return -ENOMEM;
	assign_roles(layout);
	if (layout->veneers)
		err = module_file__visit_relocations(file, count_veneers, layout);
	place_sections(layout, SECTION_CODE, SECTION_VENEERS, &end);
	place_sections(layout, SECTION_INIT_CODE, SECTION_INIT_CODE, &end);
	place_sections(layout, SECTION_DATA, SECTION_DATA, &end);
	find_code_size(layout);
	return err;
}

void module_layout__free(struct module_layout *layout)
{
	free(layout->sections);
	layout->sections = NULL;
}

static bool is_listed(const struct kallsyms *names, uint64_t address, const char *name)
{
	for (size_t i = kernel_symbols__from(&names->others, address);
	     name && i < names->others.nr && names->others.items[i].address == address; i++)
		if (!strcmp(names->others.items[i].name, name))
			return true;
	return false;
}

bool module_file__avoids_page_ends(const struct elf_file *file, uint64_t address,
				   const struct kallsyms *names)
{
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(elf_file__section(file, ".symtab", &header), NULL);
	struct module_layout plain = {}, avoiding = {};
	bool laid_out = !module_layout__init(&plain, file, false) &&
			!module_layout__init(&avoiding, file, true);
	bool avoids = false;
	GElf_Sym symbol;

	for (int i = 0; laid_out && !avoids && gelf_getsym(table, i, &symbol); i++) {
		uint64_t usual, moved;

		avoids = GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			 module_layout__place(&plain, &symbol, &usual) &&
			 module_layout__place(&avoiding, &symbol, &moved) && moved != usual &&
			 is_listed(names, address + moved,
				   elf_strptr(file->elf, header.sh_link, symbol.st_name));
	}
	module_layout__free(&plain);
	module_layout__free(&avoiding);
	return avoids;
}

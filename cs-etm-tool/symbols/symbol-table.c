// SPDX-License-Identifier: GPL-2.0
/* A program's functions: one name for each address, out of all that its tables offer. */
#include "cs-etm-tool/symbols/demangle.h"
#include "cs-etm-tool/symbols/jit.h"
#include "cs-etm-tool/symbols/vectors.h"

#define VERSION_HIDDEN 0x8000

struct elf_table {
	const struct elf_file *file;
	Elf_Data *symbols, *section_indices, *versions;
	size_t names;
};

static int mark_isa(struct program *program, uint64_t address, char letter)
{
	return array__push(&program->isa_marks, (struct isa_mark){ address, letter });
}

/* In .symtab a version is part of the name: "f@@V2" is the default one, "f@V1" an old one. */
static int candidate__drop_version(struct candidate *candidate, struct program *program)
{
	const char *at = strchr(candidate->name + 1, '@');

	if (!at)
		return 0;
	candidate->is_old_version = at[1] != '@';
	candidate->name = program__keep(program, strndup(candidate->name, at - candidate->name));
	return candidate->name ? 0 : -ENOMEM;
}

/* Fills in where the symbol lies. Returns false if that is not in code. */
static bool candidate__place(struct candidate *candidate, const struct program *program,
			     const struct elf_file *file, const GElf_Sym *symbol, size_t section)
{
	GElf_Shdr header;
	uint64_t start;

	if (!gelf_getshdr(elf_getscn(file->elf, section), &header) || !section_is_code(&header))
		return false;
	start = program__section_address(program, section, &header);
	candidate->address = symbol->st_value + (file->header.e_type == ET_REL ? start : 0);
	candidate->limit = start + header.sh_size;
	return candidate->address >= start && candidate->address < candidate->limit;
}

static int symbol_list__add_symbol(struct symbol_list *list, const struct elf_table *table,
				   int index, const GElf_Sym *symbol, size_t section)
{
	const char *name = elf_strptr(table->file->elf, table->names, symbol->st_name);
	int type = GELF_ST_TYPE(symbol->st_info);
	struct program *program = list->program;
	struct candidate candidate = {
		.name = name,
		.size = symbol->st_size,
		.is_label = type == STT_NOTYPE,
		.is_ifunc = type == STT_GNU_IFUNC,
		.is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
		.is_weak = GELF_ST_BIND(symbol->st_info) == STB_WEAK,
	};
	GElf_Versym version;

	if (!name || !*name || (type != STT_FUNC && !candidate.is_ifunc && !candidate.is_label) ||
	    !candidate__place(&candidate, program, table->file, symbol, section))
		return 0;
	if (candidate.is_label && name[0] == '$')
		return mark_isa(program, candidate.address, name[1]);
	if (candidate.is_label && !strncmp(name, ".L", 2))
		return 0;
	if (!candidate.is_label && program__machine(program) == EM_ARM) {
		candidate.address &= ~1ull;
		if (mark_isa(program, candidate.address, symbol->st_value & 1 ? 't' : 'a'))
			return -ENOMEM;
	}
	if (gelf_getversym(table->versions, index, &version))
		candidate.is_old_version = version & VERSION_HIDDEN;
	return candidate__drop_version(&candidate, program) ?:
		       array__push(&list->candidates, candidate);
}

static int symbol_list__add_table(struct symbol_list *list, const struct elf_file *file,
				  unsigned int type)
{
	struct elf_table table = { .file = file };
	Elf32_Word section_index;
	GElf_Shdr header;
	GElf_Sym symbol;
	int err = 0;

	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, &header));) {
		if (header.sh_type == type) {
			table.symbols = elf_getdata(section, NULL);
			table.names = header.sh_link;
		} else if (header.sh_type == SHT_SYMTAB_SHNDX && type == SHT_SYMTAB) {
			table.section_indices = elf_getdata(section, NULL);
		} else if (header.sh_type == SHT_GNU_versym && type == SHT_DYNSYM) {
			table.versions = elf_getdata(section, NULL);
		}
	}
	for (int i = 0; !err && gelf_getsymshndx(table.symbols, table.section_indices, i, &symbol,
						 &section_index);
	     i++) {
		if (symbol.st_shndx == SHN_XINDEX)
			err = symbol_list__add_symbol(list, &table, i, &symbol, section_index);
		else if (symbol.st_shndx < SHN_LORESERVE)
			err = symbol_list__add_symbol(list, &table, i, &symbol, symbol.st_shndx);
	}
	return err;
}

/* Among aliases, the least is the name that a programmer would have written. */
static uint64_t candidate__oddness(const struct candidate *candidate)
{
	const uint64_t faults[] = {
		!candidate->size,	   candidate->is_label,		 candidate->is_local,
		candidate->is_old_version, strspn(candidate->name, "_"), candidate->is_weak,
		strlen(candidate->name),
	};
	uint64_t oddness = 0;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		oddness = oddness << 8 | min_u64(faults[i], 0xff);
	return oddness;
}

/* A tie goes to the later name: of a constructor's C1 and C2, compilers define C2. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->address != b->address)
		return compare_u64(a->address, b->address);
	return compare_u64(candidate__oddness(a), candidate__oddness(b)) ?:
									   strcmp(b->name, a->name);
}

static int symbol_list__add_whole(struct symbol_list *list)
{
	const struct segment *all = array__last(&list->program->segments);
	struct candidate candidate = {
		.address = all->address,
		.limit = all->address + all->size,
		.name = list->program->recorded_path,
	};

	return array__push(&list->candidates, candidate);
}

static int symbol_list__collect(struct symbol_list *list)
{
	struct program *program = list->program;
	const struct elf_file *file;
	int err;

	if (program->kind == CS_ETM_BINARY_KSYMBOL)
		return symbol_list__add_whole(list);
	if (program->perf_map)
		return symbol_list__add_perf_map(list);
	if (program->flat)
		return symbol_list__add_jitdump(list);
	if (program->main.header.e_type == ET_CORE || !program->main.elf)
		return symbol_list__add_kallsyms(list);
	file = program__file_with(program, elf_file__has_symtab);
	err = file ? symbol_list__add_table(list, file, SHT_SYMTAB) : 0;
	err = err ?: symbol_list__add_table(list, program->image, SHT_DYNSYM);
	if (err)
		return err;
	array__sort(&list->candidates, compare_candidates);
	return symbol_list__add_plt(list) ?: symbol_list__add_veneers(list);
}

static int symbol_list__choose(struct symbol_list *list)
{
	struct program *program = list->program;
	struct symbol *last = NULL;
	uint64_t sized_end = 0;

	array__sort(&list->candidates, compare_candidates);
	array_for_each(candidate, &list->candidates) {
		uint64_t room = candidate->limit - candidate->address;
		struct symbol symbol = {
			.address = candidate->address,
			.size = min_u64(candidate->size ?: room, room),
			.name = candidate->name,
			.is_plt = candidate->is_plt,
		};

		/* An alias, or a label inside a function. */
		if (!room || (last && last->address == symbol.address) ||
		    (!candidate->size && symbol.address < sized_end))
			continue;
		if (last)
			last->size = min_u64(last->size, symbol.address - last->address);
		sized_end = candidate->size ? symbol.address + symbol.size : 0;
		if (array__push(&program->symbols, symbol))
			return -ENOMEM;
		last = array__last(&program->symbols);
	}
	return 0;
}

/* Without memory for its symbols a program has none, rather than wrong ones. */
static void program__load_symbols(struct program *program)
{
	struct symbol_list list = { .program = program };

	if (likely(program->symbols_loaded))
		return;
	program->symbols_loaded = true;
	if (symbol_list__collect(&list) || symbol_list__name_vectors(&list) ||
	    symbol_list__choose(&list))
		array__free(&program->symbols);
	array__free(&list.candidates);
	array__sort(&program->isa_marks, compare_starts);
}

const struct symbol *program__symbol(struct program *program, uint64_t address)
{
	const struct symbol *symbol;
	size_t nr;

	program__load_symbols(program);
	nr = array__count_up_to(&program->symbols, address);
	symbol = nr ? &program->symbols.items[nr - 1] : NULL;
	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

size_t program__symbols(struct program *program, const struct symbol **symbols)
{
	program__load_symbols(program);
	*symbols = program->symbols.items;
	return program->symbols.nr;
}

const char *symbol__demangled(const struct symbol *symbol)
{
	if (!symbol->demangled)
		((struct symbol *)symbol)->demangled =
			demangle(symbol->name) ?: (char *)symbol->name;
	return symbol->demangled;
}

/* 0 if no mark comes before @address. */
static char program__mark(struct program *program, uint64_t address)
{
	size_t nr;

	program__load_symbols(program);
	nr = array__count_up_to(&program->isa_marks, address);
	return nr ? program->isa_marks.items[nr - 1].letter : 0;
}

enum cs_etm_instruction_set program__isa(struct program *program, uint64_t address)
{
	char mark;

	if (program__machine(program) != EM_ARM)
		return CS_ETM_A64;
	mark = program__mark(program, address);
	return mark == 't' || (mark != 'a' && program->main.header.e_entry & 1) ? CS_ETM_T32 :
										  CS_ETM_A32;
}

bool program__is_data(struct program *program, uint64_t address)
{
	return program__mark(program, address) == 'd';
}

bool program__find_name(struct program *program, const char *name, uint64_t *address)
{
	const struct elf_file *file = program__file_with(program, elf_file__has_symtab);

	return file && elf_file__find_symbol(file, name, address);
}

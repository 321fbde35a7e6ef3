// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/module.h"

#define MAX_MODULE_TEXT (128u << 20) /* as far as a branch reaches */
#define NOWHERE UINT64_MAX
#define INSTRUCTION_SIZE 4

/* The loader adds a veneer for each branch that may not reach, and a few for ftrace. */
#define MAX_VENEER_SIZE 20ull
#define MAX_VENEER_ALIGNMENT 128
#define MAX_FTRACE_VENEERS 2

/* The kernel's struct jump_entry and struct alt_instr. Each starts with the place to patch. */
#define JUMP_ENTRY_SIZE_A64 16
#define JUMP_ENTRY_SIZE_A32 12
#define ALTERNATIVE_SIZE 12
#define ALTERNATIVE_LENGTH_AT 10

struct hole {
	uint64_t start, end;
};

struct module {
	Elf *elf;
	bool is_a64;
	uint64_t address;
	size_t nr_sections;
	uint64_t *places; /* of each section in @text, or NOWHERE */
	struct blob *text;
	ARRAY(struct hole) holes;
};

/* A relocation, with its symbol looked up. */
struct fixup {
	uint32_t type;
	uint64_t offset; /* in the section that it applies to */
	uint64_t target; /* in the text, or NOWHERE */
};

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* NULL if @path has no such ending. */
static const char *ko_suffix(const char *path)
{
	static const char *const suffixes[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };
	size_t length = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t tail = strlen(suffixes[i]);

		if (length > tail && !strcmp(path + length - tail, suffixes[i]))
			return path + length - tail;
	}
	return NULL;
}

bool is_module_path(const char *path)
{
	return path[0] == '[' || ko_suffix(path);
}

static const char *module_name(const char *path, size_t *length)
{
	const char *name = basename(path), *suffix = ko_suffix(name);

	name += name[0] == '[';
	*length = suffix ? (size_t)(suffix - name) : strcspn(name, "]");
	return name;
}

bool is_same_module(const char *a, const char *b)
{
	size_t length, other_length;

	a = module_name(a, &length);
	b = module_name(b, &other_length);
	if (length != other_length)
		return false;
	for (size_t i = 0; i < length; i++)
		if ((a[i] == '-' ? '_' : a[i]) != (b[i] == '-' ? '_' : b[i]))
			return false;
	return true;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

static Elf_Data *module__section(const struct module *module, size_t index, GElf_Shdr *header)
{
	Elf_Scn *section = elf_getscn(module->elf, index);

	if (section && gelf_getshdr(section, header))
		return elf_getdata(section, NULL);
	*header = (GElf_Shdr){};
	return NULL;
}

static int module__leave_out(struct module *module, uint64_t start, uint64_t size)
{
	if (start >= module->text->size)
		return 0;
	return array__push(&module->holes, (struct hole){ start, start + size });
}

/* The most that the loader can make of the sections that it sizes itself; 0 for the others. */
static uint64_t module__veneer_room(const struct module *module, const char *name)
{
	uint64_t entries = 1;
	GElf_Shdr header, target;

	if (!strcmp(name, ".text.ftrace_trampoline"))
		return MAX_FTRACE_VENEERS * MAX_VENEER_SIZE;
	if (strcmp(name, ".plt") != 0)
		return 0;
	for (size_t i = 1; i < module->nr_sections; i++)
		if (module__section(module, i, &header) && header.sh_entsize &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    module__section(module, header.sh_info, &target) &&
		    (target.sh_flags & SHF_EXECINSTR))
			entries += min_u64(header.sh_size / header.sh_entsize, MAX_MODULE_TEXT);
	return entries * MAX_VENEER_SIZE;
}

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

/*
 * Places each code section that outlives the module's init. Where veneers come before one, it has
 * a place only if its alignment swallows the doubt about their size. Returns the end of the last.
 */
static uint64_t module__place_sections(struct module *module)
{
	uint64_t least = 0, most = 0, end = 0;
	int nr_veneer_sections = 0;

	for (size_t i = 1; i < module->nr_sections; i++) {
		GElf_Shdr header;
		const Elf_Data *data = module__section(module, i, &header);
		const char *name = elf_section_name(module->elf, &header);
		uint64_t alignment = header.sh_addralign ?: 1,
			 room = module__veneer_room(module, name);

		if (room) {
			if (++nr_veneer_sections > 2)
				break;
			least++;
			most = align_up(most, MAX_VENEER_ALIGNMENT) + room;
			continue;
		}
		if (~header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR) || starts_with(name, ".init"))
			continue;
		if (!data || (data->d_size && !data->d_buf) || data->d_size != header.sh_size ||
		    alignment > MAX_MODULE_TEXT ||
		    most + alignment + data->d_size > MAX_MODULE_TEXT)
			break;
		least = align_up(least, alignment) + data->d_size;
		most = align_up(most, alignment) + data->d_size;
		if (least == most) {
			module->places[i] = least - data->d_size;
			end = least;
		}
	}
	return end;
}

static int module__lay_out(struct module *module)
{
	uint64_t size = module__place_sections(module), end = 0;
	int err = 0;

	if (!size)
		return -ENOEXEC;
	*module->text = (struct blob){ .bytes = calloc(1, size), .size = size };
	if (!module->text->bytes)
		return -ENOMEM;
	for (size_t i = 1; !err && i < module->nr_sections; i++) {
		uint64_t place = module->places[i];
		const Elf_Data *data;
		GElf_Shdr header;

		data = place == NOWHERE ? NULL : module__section(module, i, &header);
		if (!data || !data->d_size)
			continue;
		memcpy(module->text->bytes + place, data->d_buf, data->d_size);
		if (place > end)
			err = module__leave_out(module, end, place - end);
		end = place + data->d_size;
	}
	return err;
}

/* Points the A64 branch at @place, whose offset has @bits bits from bit @shift, at @target. */
static int module__aim(struct module *module, uint64_t place, uint64_t target, int shift, int bits)
{
	uint64_t distance = target - place;
	uint32_t mask = (BIT(bits) - 1) << shift, opcode;

	if (target == NOWHERE || distance + BIT(bits + 1) >= BIT(bits + 2))
		return module__leave_out(module, place, INSTRUCTION_SIZE);
	opcode = load_le32(module->text->bytes + place) & ~mask;
	opcode = htole32(opcode | ((distance / INSTRUCTION_SIZE) << shift & mask));
	memcpy(module->text->bytes + place, &opcode, sizeof(opcode));
	return 0;
}

static int module__fix_a64(struct module *module, uint64_t place, const struct fixup *fixup)
{
	switch (fixup->type) {
	case R_AARCH64_CALL26:
	case R_AARCH64_JUMP26:
		return module__aim(module, place, fixup->target, 0, 26);
	case R_AARCH64_CONDBR19:
		return module__aim(module, place, fixup->target, 5, 19);
	case R_AARCH64_TSTBR14:
		return module__aim(module, place, fixup->target, 5, 14);
	case R_AARCH64_ADR_PREL_PG_HI21:
	case R_AARCH64_ADR_PREL_PG_HI21_NC:
		/* For Cortex-A53 erratum 843419, an ADRP at a page's end may become a branch. */
		if (((module->address + place) & 0xfff) < 0xff8)
			return 0;
		return module__leave_out(module, place, INSTRUCTION_SIZE);
	default:
		return 0;
	}
}

static int module__fix_a32(struct module *module, uint64_t place, const struct fixup *fixup)
{
	switch (fixup->type) {
	case R_ARM_PC24:
	case R_ARM_CALL:
	case R_ARM_JUMP24:
	case R_ARM_THM_PC22:
	case R_ARM_THM_JUMP24:
	case R_ARM_THM_JUMP19:
		return module__leave_out(module, place, INSTRUCTION_SIZE);
	default:
		return 0;
	}
}

/* Acts on a relocation of section @index, which is called @name and holds @data. */
static int module__fix(struct module *module, size_t index, const char *name, const Elf_Data *data,
		       const struct fixup *fixup)
{
	const uint8_t *bytes = data->d_buf;
	uint64_t place = module->places[index];

	if (place != NOWHERE)
		return (module->is_a64 ? module__fix_a64 :
					 module__fix_a32)(module, place + fixup->offset, fixup);
	if (!strcmp(name, "__jump_table") &&
	    fixup->offset % (module->is_a64 ? JUMP_ENTRY_SIZE_A64 : JUMP_ENTRY_SIZE_A32) == 0)
		return module__leave_out(module, fixup->target, INSTRUCTION_SIZE);
	if (!strcmp(name, ".altinstructions") && fixup->offset % ALTERNATIVE_SIZE == 0 &&
	    data->d_size - fixup->offset >= ALTERNATIVE_SIZE)
		return module__leave_out(module, fixup->target,
					 bytes[fixup->offset + ALTERNATIVE_LENGTH_AT]);
	return 0;
}

static bool read_relocation(Elf_Data *table, int index, GElf_Rela *entry)
{
	GElf_Rel plain;

	if (table->d_type == ELF_T_RELA)
		return gelf_getrela(table, index, entry);
	if (!gelf_getrel(table, index, &plain))
		return false;
	*entry = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static int module__apply(struct module *module, const GElf_Shdr *table_header, Elf_Data *table)
{
	GElf_Shdr header, symbols_header;
	Elf_Data *symbols = module__section(module, table_header->sh_link, &symbols_header);
	const Elf_Data *data = module__section(module, table_header->sh_info, &header);
	const char *name = elf_section_name(module->elf, &header);
	GElf_Rela entry;
	int err = 0;

	if (!(header.sh_flags & SHF_ALLOC) || !data || !data->d_buf)
		return 0;
	if (!table || !symbols)
		return -ENOEXEC;
	for (int i = 0; !err && read_relocation(table, i, &entry); i++) {
		struct fixup fixup = { GELF_R_TYPE(entry.r_info), entry.r_offset, NOWHERE };
		GElf_Sym symbol;

		if (entry.r_offset >= data->d_size || data->d_size - entry.r_offset < 4)
			continue;
		if (table->d_type == ELF_T_REL)
			entry.r_addend = load_le32((const uint8_t *)data->d_buf + entry.r_offset);
		if (gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) &&
		    symbol.st_shndx < min_u64(module->nr_sections, SHN_LORESERVE) &&
		    module->places[symbol.st_shndx] != NOWHERE)
			fixup.target =
				module->places[symbol.st_shndx] + symbol.st_value + entry.r_addend;
		err = module__fix(module, table_header->sh_info, name, data, &fixup);
	}
	return err;
}

static int module__relocate(struct module *module)
{
	size_t left;
	int err = 0;

	elf_rawfile(module->elf, &left);
	for (size_t i = 1; !err && i < module->nr_sections; i++) {
		GElf_Shdr header;
		Elf_Data *table = module__section(module, i, &header);

		if (header.sh_type != SHT_RELA && header.sh_type != SHT_REL)
			continue;
		/* Tables that add up to more than the file overlap, and could take for ever. */
		if (header.sh_size > left)
			return -ENOEXEC;
		left -= header.sh_size;
		err = module__apply(module, &header, table);
	}
	return err;
}

static int compare_holes(const void *a, const void *b)
{
	return compare_u64(((const struct hole *)a)->start, ((const struct hole *)b)->start);
}

static int module__add_pieces(struct module *module, struct found_code *code)
{
	const struct blob *text = module->text;
	uint64_t start = 0;

	array__sort(&module->holes, compare_holes);
	array_for_each(hole, &module->holes) {
		if (hole->start > start &&
		    found_code__add(code, start, text->bytes + start, hole->start - start))
			return -ENOMEM;
		start = min_u64(max_u64(start, hole->end), text->size);
	}
	return found_code__add(code, start, text->bytes + start, text->size - start);
}

int module__load(struct found_code *code, Elf *elf, uint64_t address)
{
	struct module module = {
		.elf = elf,
		.is_a64 = gelf_getclass(elf) == ELFCLASS64,
		.address = address,
		.text = &code->memory,
	};
	int err;

	if (elf_getshdrnum(elf, &module.nr_sections) || !module.nr_sections)
		return -ENOEXEC;
	module.places = calloc(module.nr_sections, sizeof(*module.places));
	if (!module.places)
		return -ENOMEM;
	for (size_t i = 0; i < module.nr_sections; i++)
		module.places[i] = NOWHERE;
	err = module__lay_out(&module)		?:
		      module__relocate(&module) ?:
						  module__add_pieces(&module, code);
	free(module.places);
	array__free(&module.holes);
	return err;
}

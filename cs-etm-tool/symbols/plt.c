// SPDX-License-Identifier: GPL-2.0
/*
 * Names for the stubs of the PLT. Their size and order depend on the linker and its options, so
 * each is decoded to find the GOT slot that it jumps through, and named by that slot's relocation.
 */
#include <stdio.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/symbols/symbol-list.h"

#define A64_BTI_C 0xd503245f
#define T32_BX_PC 0x4778
#define X86_ENDBR64 0xfa1e0ff3

/* Each returns whether a stub starts at @code, and if so gives its @slot. */
typedef bool (*stub_decoder)(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot);

/* [bti c]; adrp x16, page; ldr x17, [x16, #offset] */
static bool decode_a64(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot)
{
	size_t at = size >= 4 && load_le32(code) == A64_BTI_C ? 4 : 0;
	uint32_t adrp, ldr;
	uint64_t pages;

	if (size < at + 8)
		return false;
	adrp = load_le32(code + at);
	ldr = load_le32(code + at + 4);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return false;
	pages = (adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3);
	pages = (pages ^ BIT(20)) - BIT(20);
	*slot = ((address + at) & ~0xfffull) + (pages << 12) + (uint64_t)(ldr >> 10 & 0xfff) * 8;
	return true;
}

static uint32_t a32_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, rotation = (instruction >> 8 & 0xf) * 2;

	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

/* [bx pc; nop]; add ip, pc, #a; one or two of add ip, ip, #b; ldr pc, [ip, #c]! */
static bool decode_a32(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot)
{
	size_t at = size >= 4 && load_le16(code) == T32_BX_PC ? 4 : 0;
	uint32_t sum = address + at + 8;

	for (int i = 0; i < 4 && at + 4 <= size; i++, at += 4) {
		uint32_t instruction = load_le32(code + at);

		if (i && (instruction & 0xfffff000) == 0xe5bcf000) {
			*slot = sum + (instruction & 0xfff);
			return true;
		}
		if ((instruction & 0xfffff000) != (i ? 0xe28cc000 : 0xe28fc000))
			break;
		sum += a32_immediate(instruction);
	}
	return false;
}

/* [endbr64]; [bnd] jmp *offset(%rip). Branch stacks bring programs of this kind. */
static bool decode_x86(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot)
{
	size_t at = size >= 4 && load_le32(code) == X86_ENDBR64 ? 4 : 0;

	at += at < size && code[at] == 0xf2;
	if (size < at + 6 || code[at] != 0xff || code[at + 1] != 0x25)
		return false;
	*slot = address + at + 6 + (uint64_t)(int32_t)load_le32(code + at + 2);
	return true;
}

static stub_decoder decoder_for(unsigned int machine)
{
	switch (machine) {
	case EM_AARCH64:
		return decode_a64;
	case EM_ARM:
		return decode_a32;
	case EM_X86_64:
		return decode_x86;
	default:
		return NULL;
	}
}

/* A slot without a symbol is filled by calling an ifunc's resolver, which bears the name. */
static const char *ifunc_at(const struct symbol_list *list, uint64_t address)
{
	const char *name = NULL;

	for (size_t i = array__count_up_to(&list->candidates, address); i; i--) {
		const struct candidate *alias = &list->candidates.items[i - 1];

		if (alias->address != address)
			break;
		if (alias->is_ifunc)
			name = alias->name;
	}
	return name;
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data && data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static int name_slots(const struct symbol_list *list, Elf_Scn *section, const GElf_Shdr *header,
		      struct map *slots)
{
	Elf *elf = list->program->image->elf;
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header = {};
	GElf_Rela relocation;

	gelf_getshdr(table, &table_header);
	for (int i = 0; read_relocation(relocations, i, &relocation); i++) {
		int index = (int)(GELF_R_SYM(relocation.r_info) & INT32_MAX);
		struct map_entry *entry;
		const char *name;
		GElf_Sym symbol;

		if (index && gelf_getsym(symbols, index, &symbol))
			name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		else
			name = ifunc_at(list, relocation.r_addend);
		if (!name || !*name)
			continue;
		entry = map__insert(slots, relocation.r_offset, 0);
		if (!entry)
			return -ENOMEM;
		entry->pointer = (void *)name;
	}
	return 0;
}

static int add_stub(struct symbol_list *list, const GElf_Shdr *header, uint64_t address,
		    const char *name)
{
	struct candidate stub = {
		.address = address,
		.limit = header->sh_addr + header->sh_size,
		.is_plt = true,
	};
	char *text;

	if (asprintf(&text, "%s@plt", name) < 0)
		return -ENOMEM;
	stub.name = program__keep(list->program, text);
	if (!stub.name)
		return -ENOMEM;
	return array__push(&list->candidates, stub);
}

static int add_stubs(struct symbol_list *list, const GElf_Shdr *header, const struct map *slots)
{
	stub_decoder decode = decoder_for(program__machine(list->program));
	uint64_t start = header->sh_addr, slot, last_slot = 0;
	const uint8_t *code;
	size_t size;
	int err = 0;

	code = program__code(list->program, start, &size);
	size = min_u64(size, header->sh_size);
	for (size_t at = 0; !err && at < size; at += 4) {
		bool is_stub = decode(code + at, size - at, start + at, &slot) && slot != last_slot;
		const struct map_entry *entry = is_stub ? map__find(slots, slot, 0) : NULL;

		/* The head of the table leads to the dynamic linker, through no named slot. */
		if (entry || !at)
			err = add_stub(list, header, start + at, entry ? entry->pointer : "[bind]");
		else if (is_stub && at > 16)
			err = add_stub(list, header, start + at, "[unknown]");
		if (is_stub)
			last_slot = slot;
	}
	return err;
}

static bool is_plt(const struct elf_file *file, const GElf_Shdr *header)
{
	const char *name = elf_file__section_name(file, header);

	return section_is_code(header) && (!strncmp(name, ".plt", 4) || !strcmp(name, ".iplt"));
}

int symbol_list__add_plt(struct symbol_list *list)
{
	const struct elf_file *file = list->program->image;
	struct map slots = {};
	GElf_Shdr header;
	int err = 0;

	if (file->header.e_type == ET_REL || !decoder_for(file->header.e_machine))
		return 0;
	for (Elf_Scn *section = NULL; !err && (section = elf_file__next(file, section, &header));)
		if ((header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    (header.sh_flags & SHF_ALLOC))
			err = name_slots(list, section, &header, &slots);
	for (Elf_Scn *section = NULL; !err && (section = elf_file__next(file, section, &header));)
		if (is_plt(file, &header))
			err = add_stubs(list, &header, &slots);
	map__free(&slots);
	return err;
}

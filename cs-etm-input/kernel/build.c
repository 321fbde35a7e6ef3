// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/build.h"

#include <ctype.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/kernel/boot-image.h"

static int add_function(struct kernel_build *build, uint64_t offset)
{
	return offset > UINT32_MAX ? 0 : array__push(&build->functions, offset);
}

/* In a stripped vmlinux, a section starts at each of the usual anchors. */
bool vmlinux__find_section_anchor(const struct elf_file *elf, const char *anchor, uint64_t *address)
{
	const char *section = !strcmp(anchor, "_text") ? ".head.text" : ".text";
	GElf_Shdr header;

	if ((strcmp(anchor, "_text") != 0 && strcmp(anchor, "_stext") != 0) ||
	    !elf_file__section(elf, section, &header))
		return false;
	*address = header.sh_addr;
	return true;
}

static int read_symbols(struct kernel_build *build, const struct elf_file *elf, uint64_t origin)
{
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(elf_file__section(elf, ".symtab", &header), NULL);
	GElf_Sym symbol;
	int err = 0;

	build->has_symbols = table;
	for (int i = 0; !err && gelf_getsym(table, i, &symbol); i++) {
		const char *name = NULL;

		if (symbol.st_shndx == SHN_UNDEF)
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			err = add_function(build, symbol.st_value - origin);
		if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
			name = elf_strptr(elf->elf, header.sh_link, symbol.st_name);
		if (!err && name)
			err = exports__add(&build->exports, name, symbol.st_value - origin);
	}
	return err;
}

/* Adds what lies at or after the anchor. */
static int add_contents(struct found_code *contents, uint64_t offset, const uint8_t *bytes,
			uint64_t size)
{
	uint64_t before = (int64_t)offset < 0 ? min_u64(-offset, size) : 0;

	return bytes ? found_code__add(contents, offset + before, bytes + before, size - before) :
		       0;
}

int kernel_build__read_vmlinux(struct kernel_build *build, const struct elf_file *elf,
			       const char *anchor)
{
	GElf_Phdr segment;
	uint64_t origin;
	int err;

	if (!elf_file__find_symbol(elf, anchor, &origin) &&
	    !vmlinux__find_section_anchor(elf, anchor, &origin))
		return -ENOEXEC;
	build->is_a64 = elf->header.e_machine == EM_AARCH64;
	err = elf_file__add_code(elf, &build->code, &origin);
	for (int i = 0; !err && elf_file__next_load(elf, &i, &segment);)
		err = add_contents(&build->contents, segment.p_vaddr - origin,
				   elf_file__bytes(elf, segment.p_offset, segment.p_filesz),
				   segment.p_filesz);
	return err ?: read_symbols(build, elf, origin);
}

static int read_names(struct kernel_build *build)
{
	int err = kallsyms__parse(build->names);

	build->has_symbols = true;
	array_for_each(symbol, &build->names->own) {
		uint64_t offset = symbol->address - build->named_anchor;

		if (!err && kernel_symbol__is_code(symbol))
			err = add_function(build, offset);
		if (!err && isupper((unsigned char)symbol->type))
			err = exports__add(&build->exports, symbol->name, offset);
	}
	return err;
}

int kernel_build__read_image(struct kernel_build *build, const struct blob *image,
			     struct kallsyms *names, const char *anchor)
{
	uint64_t start, anchor_offset;
	int err;

	if (names && boot_image__find_start(image, names, &start) &&
	    kallsyms__find(names, anchor, &build->named_anchor)) {
		build->names = names;
		anchor_offset = build->named_anchor - start;
	} else if (!boot_image__find_anchor(image, anchor, &anchor_offset)) {
		return -ENOEXEC;
	}
	build->is_a64 = true;
	err = add_contents(&build->code, -anchor_offset, image->bytes, image->size) ?:
		      add_contents(&build->contents, -anchor_offset, image->bytes, image->size);
	return err || !build->names ? err : read_names(build);
}

int kernel_build__read_memory(struct kernel_build *build, struct code_piece running,
			      struct kallsyms *names, uint64_t address)
{
	build->is_a64 = address >> 63;
	build->names = names;
	build->named_anchor = address;
	return array__push(&build->contents.pieces, running) ?: read_names(build);
}

void kernel_build__free(struct kernel_build *build)
{
	found_code__free(&build->code);
	found_code__free(&build->contents);
	key_map__free(&build->exports, NULL);
	array__free(&build->functions);
}

const uint8_t *kernel_build__bytes(const struct kernel_build *build, uint64_t offset, uint64_t size)
{
	array_for_each(piece, &build->contents.pieces)
		if (size <= piece->size && offset - piece->offset <= piece->size - size)
			return piece->bytes + (offset - piece->offset);
	return NULL;
}

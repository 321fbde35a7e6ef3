// SPDX-License-Identifier: GPL-2.0
/* How offsets and addresses correspond in each kind of binary, and where its code lies. */
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/symbols/internal.h"

/* No kernel has more code; reading a live kcore copies what is asked for. */
#define MAX_CORE_CODE BIT(28)

static bool next_load(const struct elf_file *file, int *index, GElf_Phdr *header)
{
	while (gelf_getphdr(file->elf, (*index)++, header))
		if (header->p_type == PT_LOAD)
			return true;
	return false;
}

static struct segment segment_from(const GElf_Phdr *header, uint64_t offset)
{
	return (struct segment){
		.offset = offset,
		.address = header->p_vaddr,
		.size = header->p_filesz,
		.file_offset = header->p_offset,
		.executable = header->p_flags & PF_X,
	};
}

static int lay_out_file(struct program *program)
{
	bool has_code = elf_file__has_code(program->image);
	uint64_t end = 0;
	GElf_Phdr header;

	for (int i = 0; next_load(program->image, &i, &header);) {
		struct segment segment = segment_from(&header, header.p_offset);

		/* A debug file has lost its offsets. Linkers take the first that fits. */
		if (!has_code) {
			segment.offset =
				end + ((header.p_vaddr - end) & ((header.p_align ?: 1) - 1));
			segment.size = header.p_memsz;
			end = segment.offset + segment.size;
		}
		if (array__push(&program->segments, segment))
			return -ENOMEM;
	}
	return program->segments.nr ? 0 : -ENOEXEC;
}

static int lay_out_kernel(struct program *program, const char *anchor)
{
	uint64_t base;
	int err;

	anchor = anchor && *anchor ? anchor : "_text";
	if (!program__find_name(program, anchor, &base) &&
	    !vmlinux__find_section_anchor(program->image, anchor, &base))
		return -ENOKEY;
	err = lay_out_file(program);
	array_for_each(segment, &program->segments)
		segment->offset = segment->address - base;
	return err;
}

/* A dump of memory, ELF or not, keeps the addresses of the traced machine. */
static int lay_out_memory(struct program *program, const struct cs_etm_binary *binary)
{
	struct segment all = {
		.address = binary->address,
		.size = binary->size ?: -binary->address,
		.executable = true,
	};
	GElf_Phdr header;

	for (int i = 0; next_load(program->image, &i, &header);) {
		uint64_t skipped = all.address - header.p_vaddr;
		struct segment held = all;

		if (skipped >= header.p_filesz)
			continue;
		held.size = min_u64(min_u64(all.size, header.p_filesz - skipped), MAX_CORE_CODE);
		held.bytes = elf_file__bytes(program->image, header.p_offset + skipped, held.size);
		if (array__push(&program->segments, held))
			return -ENOMEM;
		break;
	}
	if (!program->image->elf && program->origin && program->origin->build) {
		const struct code_piece *whole = program->origin->build->code.pieces.items;
		struct segment held = all;

		held.size = min_u64(all.size, whole->size);
		held.bytes = whole->offset ? NULL : whole->bytes;
		if (array__push(&program->segments, held))
			return -ENOMEM;
	}
	return array__push(&program->segments, all);
}

static int add_module_section(struct program *program, const struct placed_section *placed,
			      const GElf_Shdr *header)
{
	bool in_file = header->sh_type != SHT_NOBITS && placed->size == header->sh_size;
	struct segment segment = {
		.offset = placed->place,
		.address = placed->place,
		.size = placed->size,
		.file_offset = in_file ? header->sh_offset : UINT64_MAX,
		.executable = true,
	};

	if (placed->role == SECTION_NOT_LOADED || placed->role == SECTION_DATA)
		return 0;
	return array__push(&program->segments, segment);
}

static int lay_out_module(struct program *program)
{
	struct module_layout layout;
	int err = module_layout__init(&layout, program->image,
				      program->origin && program->origin->avoids_page_ends);
	GElf_Shdr header;

	for (size_t i = 0; !err && i < layout.nr_sections; i++) {
		err = array__push(&program->section_addresses, layout.sections[i].place);
		if (!err && gelf_getshdr(elf_getscn(program->image->elf, i), &header))
			err = add_module_section(program, &layout.sections[i], &header);
	}
	module_layout__free(&layout);
	return err;
}

int program__lay_out(struct program *program, const struct cs_etm_binary *binary)
{
	const struct elf_file *image = program->image;
	int err;

	program->origin = binary ? loader__origin(files__loader(), binary) : NULL;
	if (image->header.e_type == ET_REL)
		err = lay_out_module(program);
	else if (!binary || binary->kind == CS_ETM_BINARY_FILE)
		err = lay_out_file(program);
	else if (binary->kind == CS_ETM_BINARY_KERNEL && image->elf &&
		 image->header.e_type != ET_CORE)
		err = lay_out_kernel(program, binary->anchor);
	else
		return lay_out_memory(program, binary);
	if (err || image->header.e_type == ET_CORE || !elf_file__has_code(image))
		return err;
	array_for_each(segment, &program->segments)
		segment->bytes = elf_file__bytes(image, segment->file_offset, segment->size);
	return 0;
}

uint64_t program__section_address(const struct program *program, size_t index,
				  const GElf_Shdr *header)
{
	return index < program->section_addresses.nr ? program->section_addresses.items[index] :
						       header->sh_addr;
}

static const struct segment *segment_at(const struct program *program, uint64_t address)
{
	array_for_each(segment, &program->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

bool program__is_executable(const struct program *program, uint64_t address)
{
	const struct segment *segment = segment_at(program, address);

	return segment && segment->executable;
}

bool program__address(const struct program *program, uint64_t offset, uint64_t *address)
{
	const struct segment *found = NULL;

	array_for_each(segment, &program->segments)
		if (offset - segment->offset < segment->size && (!found || segment->executable))
			found = segment;
	if (found)
		*address = offset - found->offset + found->address;
	return found;
}

bool program__offset(const struct program *program, uint64_t address, uint64_t *offset)
{
	const struct segment *segment = segment_at(program, address);

	if (segment)
		*offset = address - segment->address + segment->offset;
	return segment;
}

uint64_t program__code_base(const struct program *program)
{
	array_for_each(segment, &program->segments)
		if (segment->executable)
			return segment->address;
	return 0;
}

const uint8_t *program__code(const struct program *program, uint64_t address, size_t *size)
{
	const struct segment *segment = segment_at(program, address);

	*size = 0;
	if (!segment || !segment->bytes)
		return NULL;
	*size = segment->size - (address - segment->address);
	return segment->bytes + (address - segment->address);
}

// SPDX-License-Identifier: GPL-2.0
/* How offsets and addresses correspond in each kind of binary, and where its code lies. */
#include "cs-etm-tool/symbols/internal.h"

/* No kernel has more code; reading a live kcore copies what is asked for. */
#define MAX_CORE_CODE BIT(28)

static uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return alignment > 1 ? value + (-value & (alignment - 1)) : value;
}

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

/* In a stripped vmlinux, a section starts at each of the usual anchors. */
static bool find_anchor(struct program *program, const char *anchor, uint64_t *address)
{
	const char *section = !strcmp(anchor, "_text") ? ".head.text" : ".text";
	GElf_Shdr header;

	if (program__find_name(program, anchor, address))
		return true;
	if ((strcmp(anchor, "_text") && strcmp(anchor, "_stext")) ||
	    !elf_file__section(program->image, section, &header))
		return false;
	*address = header.sh_addr;
	return true;
}

static int lay_out_kernel(struct program *program, const char *anchor)
{
	uint64_t base;
	int err;

	if (!find_anchor(program, anchor && *anchor ? anchor : "_text", &base))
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
	return array__push(&program->segments, all);
}

/* The kernel's loader puts the code that stays in one block, in the order of its sections. */
enum module_part {
	MODULE_CODE,
	MODULE_INIT_CODE,
	MODULE_DATA,
	NR_MODULE_PARTS
};

static enum module_part module_part(const struct elf_file *file, const GElf_Shdr *header)
{
	if (!section_is_code(header))
		return MODULE_DATA;
	return strncmp(elf_file__section_name(file, header), ".init", 5) ? MODULE_CODE :
									   MODULE_INIT_CODE;
}

static int lay_out_module_part(struct program *program, enum module_part part, uint64_t *end)
{
	const struct elf_file *file = program->image;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_file__next(file, section, &header));) {
		uint64_t address = align_up(*end, header.sh_addralign);
		struct segment segment = {
			.offset = address,
			.address = address,
			.size = header.sh_size,
			.file_offset = header.sh_type == SHT_NOBITS ? UINT64_MAX : header.sh_offset,
			.executable = true,
		};

		if (!(header.sh_flags & SHF_ALLOC) || module_part(file, &header) != part)
			continue;
		program->section_addresses.items[elf_ndxscn(section)] = address;
		*end = address + header.sh_size;
		if (part != MODULE_DATA && array__push(&program->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

static int lay_out_module(struct program *program)
{
	uint64_t end = 0;
	size_t nr;
	int err = 0;

	if (elf_getshdrnum(program->image->elf, &nr) || !nr)
		return -ENOEXEC;
	program->section_addresses.items = calloc(nr, sizeof(uint64_t));
	if (!program->section_addresses.items)
		return -ENOMEM;
	program->section_addresses.nr = nr;
	for (enum module_part part = 0; !err && part < NR_MODULE_PARTS; part++)
		err = lay_out_module_part(program, part, &end);
	return err;
}

int program__lay_out(struct program *program, const struct cs_etm_binary *binary)
{
	const struct elf_file *image = program->image;
	int err;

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

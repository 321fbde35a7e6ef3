// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/image.h"

#include <ctype.h>
#include <inttypes.h>

#include "cs-etm-input/capture/arm-attributes.h"
#include "cs-etm-input/images/elf-file.h"

/* Code that patches itself differs from its file in far fewer bytes, and another build in more. */
#define MAX_PATCHED_SHARE 8

/* An ELF file on its way into memory. */
struct placing {
	struct memory *memory;
	struct cs_etm_recording *recording;
	const char *name; /* as the user gave it */
	struct memory_file *file;
	struct elf_file elf;
};

#define placing__fail(placing, format, ...)                                                      \
	recording__fail((placing)->recording, -ENOEXEC, "the image %s " format, (placing)->name, \
			##__VA_ARGS__)

static int placing__open(struct placing *placing)
{
	struct memory_file *file = placing->file;
	struct elf_file *elf = &placing->elf;
	int err = elf_file__open(elf, placing->memory->loader, file->path);

	if (err)
		return err;
	file->build_id_size = min_u64(elf->build_id.size, sizeof(file->build_id));
	if (file->build_id_size)
		memcpy(file->build_id, elf->build_id.bytes, file->build_id_size);
	return 0;
}

static bool next_segment(const struct elf_file *elf, int *index, GElf_Phdr *segment)
{
	while (elf_file__next_load(elf, index, segment))
		if (segment->p_filesz)
			return true;
	return false;
}

static uint64_t link_address(const struct elf_file *elf)
{
	uint64_t lowest = UINT64_MAX;
	GElf_Phdr segment;

	for (int i = 0; next_segment(elf, &i, &segment);)
		lowest = min_u64(lowest, segment.p_vaddr);
	return lowest;
}

/* Calls for the bytes that @code and a dump both have. Returns the sum of what @visit returns. */
static uint64_t visit_dumped(const struct memory *memory, const struct region *code,
			     uint64_t (*visit)(struct memory_file *file, uint64_t offset,
					       const uint8_t *dumped, uint64_t size))
{
	uint64_t sum = 0;

	array_for_each(dump, &memory->regions) {
		uint64_t start = max_u64(dump->address, code->address);
		uint64_t end = min_u64(dump->address + dump->length, code->address + code->length);

		if (dump->is_dump && !dump->file->error && start < end)
			sum += visit(code->file, code->offset + (start - code->address),
				     dump->file->bytes + dump->offset + (start - dump->address),
				     end - start);
	}
	return sum;
}

static uint64_t count_all(struct memory_file *file, uint64_t offset, const uint8_t *dumped,
			  uint64_t size)
{
	(void)file, (void)offset, (void)dumped;
	return size;
}

static uint64_t count_changed(struct memory_file *file, uint64_t offset, const uint8_t *dumped,
			      uint64_t size)
{
	uint64_t changed = 0;

	for (uint64_t i = 0; i < size; i++)
		changed += file->bytes[offset + i] != dumped[i];
	return changed;
}

static uint64_t copy_dumped(struct memory_file *file, uint64_t offset, const uint8_t *dumped,
			    uint64_t size)
{
	memcpy(file->as_dumped + offset, dumped, size);
	return size;
}

/* A dump has the code as it ran, with whatever was patched. The file is there for its names. */
static int placing__keep_dumped(struct placing *placing, const struct region *code)
{
	uint64_t shared = visit_dumped(placing->memory, code, count_all);
	uint64_t changed = visit_dumped(placing->memory, code, count_changed);
	struct memory_file *file = placing->file;

	if (!changed)
		return 0;
	if (changed > max_u64(shared / MAX_PATCHED_SHARE, sizeof(uint32_t)))
		return placing__fail(placing,
				     "is not the code that was dumped at %#" PRIx64
				     ": it is another build, or lies at another address",
				     code->address);
	if (!file->as_dumped) {
		file->as_dumped = malloc(file->size);
		if (!file->as_dumped)
			return -ENOMEM;
		memcpy(file->as_dumped, file->bytes, file->size);
	}
	visit_dumped(placing->memory, code, copy_dumped);
	return 0;
}

/* Linux starts with this section, at _text, and its tables say where it patches itself. */
static bool find_linux_text(const struct elf_file *elf, uint64_t *text)
{
	GElf_Shdr header;

	if (elf->header.e_machine != EM_AARCH64 ||
	    !elf_file__section(elf, ".altinstructions", &header) ||
	    !elf_file__section(elf, ".head.text", &header))
		return false;
	*text = header.sh_addr;
	return true;
}

/* A session knows a kernel by its bounds, so its segments must be one mapping. */
static bool join_to_last(struct memory *memory, const struct region *code)
{
	struct region *last = memory->regions.nr ? array__last(&memory->regions) : NULL;

	if (!last || last->file != code->file || code->offset < last->offset + last->length ||
	    code->address - last->address != code->offset - last->offset)
		return false;
	last->length = code->offset + code->length - last->offset;
	return true;
}

static int placing__add_segment(struct placing *placing, const GElf_Phdr *segment, uint64_t shift)
{
	struct memory *memory = placing->memory;
	struct memory_file *file = placing->file;
	struct region code = { segment->p_vaddr + shift, segment->p_filesz, file, segment->p_offset,
			       .is_dump = false };

	if (code.offset > file->size || code.length > file->size - code.offset)
		return placing__fail(placing, "is cut short");
	if (code.address + code.length < code.address)
		return placing__fail(placing, "would run past the last address");
	if (!visit_dumped(memory, &code, count_all) && find_linux_text(&placing->elf, &code.base)) {
		code.kind = CS_ETM_BINARY_KERNEL;
		code.base += shift;
		memory->vmlinux = file->path;
		if (join_to_last(memory, &code))
			return 0;
	}
	return placing__keep_dumped(placing, &code) ?: array__push(&memory->regions, code);
}

/* Adds the segments that hold code, @shift bytes from their link addresses. */
static int placing__add_segments(struct placing *placing, uint64_t shift)
{
	size_t before = placing->memory->regions.nr;
	GElf_Phdr segment;
	int err = 0;

	for (int i = 0; !err && next_segment(&placing->elf, &i, &segment);)
		if (segment.p_flags & PF_X)
			err = placing__add_segment(placing, &segment, shift);
	if (!err && (placing->memory->regions.nr == before ||
		     (placing->elf.header.e_shnum && placing->elf.header.e_type != ET_CORE &&
		      !elf_file__has_code(&placing->elf))))
		return placing__fail(placing, "holds no code: it may be only debug information");
	return err;
}

/* The finder lays a module out as the kernel does, in no more than the size of its file. */
static int placing__add_module(struct placing *placing, const struct cs_etm_image_file *image)
{
	struct region module = { image->address, min_u64(placing->file->size, ~image->address),
				 placing->file, .kind = CS_ETM_BINARY_MODULE,
				 .base = image->address };
	GElf_Shdr header;

	if (!elf_file__section(&placing->elf, ".modinfo", &header))
		return placing__fail(placing, "is an object file: name the linked program");
	if (image->placement != CS_ETM_PLACE_AT)
		return placing__fail(placing, "is a module: add @ADDRESS, that of its .text");
	return array__push(&placing->memory->regions, module);
}

static void placing__note_profile(struct placing *placing)
{
	const uint8_t *bytes;
	GElf_Shdr header;

	if (placing->elf.header.e_machine != EM_ARM ||
	    !elf_file__section(&placing->elf, ".ARM.attributes", &header))
		return;
	bytes = elf_file__bytes(&placing->elf, header.sh_offset, header.sh_size);
	if (bytes && placing->memory->profile == CS_ETM_PROFILE_A)
		placing->memory->profile = arm_attributes__profile(bytes, header.sh_size);
}

static int placing__add_elf(struct placing *placing, const struct cs_etm_image_file *image)
{
	int err = placing__open(placing);

	if (err)
		return err == -ENOMEM ? err : placing__fail(placing, "is a damaged ELF file");
	if (!elf_file__is_arm(&placing->elf))
		return placing__fail(placing, "is not built for Arm");
	placing__note_profile(placing);
	if (placing->elf.header.e_type == ET_REL)
		return placing__add_module(placing, image);
	if (image->placement == CS_ETM_PLACE_AT)
		return placing__add_segments(placing, image->address - link_address(&placing->elf));
	return placing__add_segments(placing,
				     image->placement == CS_ETM_PLACE_SHIFTED ? image->address : 0);
}

/* Intel HEX and Motorola S-records are text that would pass for code. */
static bool is_hex_text(const struct memory_file *file)
{
	const size_t shortest_line = 10;

	if (file->size < shortest_line || (file->bytes[0] != ':' && file->bytes[0] != 'S'))
		return false;
	for (size_t i = 1; i < shortest_line; i++)
		if (!isxdigit(file->bytes[i]))
			return false;
	return true;
}

/* Cortex-M firmware starts with a stack pointer, and the handlers of reset, NMI and HardFault. */
static bool starts_with_vectors(const struct region *code)
{
	uint32_t words[4];

	if (code->length < sizeof(words))
		return false;
	memcpy(words, code->file->bytes, sizeof(words));
	for (size_t i = 1; i < ARRAY_SIZE(words); i++)
		if (!(words[i] & 1) || words[i] - code->address >= code->length)
			return false;
	return words[0] % sizeof(uint32_t) == 0;
}

static int placing__add_flat(struct placing *placing, const struct cs_etm_image_file *image)
{
	struct region code = { image->address, placing->file->size, placing->file, .offset = 0 };

	if (!code.length)
		return placing__fail(placing, "is empty");
	if (is_hex_text(placing->file))
		return placing__fail(placing, "is hex text: name the ELF file, or flat bytes from "
					      "`objcopy -O binary`");
	if (image->placement != CS_ETM_PLACE_AT)
		return placing__fail(placing, "is no ELF file, so it needs an address: %s@ADDRESS",
				     placing->name);
	if (code.address + code.length < code.address)
		return placing__fail(placing, "would run past the last address");
	if (starts_with_vectors(&code))
		placing->memory->profile = CS_ETM_PROFILE_M;
	return array__push(&placing->memory->regions, code);
}

int memory__add_image(struct memory *memory, const struct cs_etm_image_file *image,
		      struct cs_etm_recording *recording)
{
	struct placing placing = { memory, recording, image->path,
				   .file = memory__file(memory, image->path) };
	int err;

	if (!placing.file)
		return -ENOMEM;
	if (placing.file->error)
		return recording__fail(recording, placing.file->error,
				       "cannot read the image %s: %s", image->path,
				       file_error(placing.file->error));
	if (!placing.file->is_elf)
		return placing__add_flat(&placing, image);
	err = placing__add_elf(&placing, image);
	elf_file__close(&placing.elf);
	return err;
}

int memory__add_dump(struct memory *memory, const struct region *dump, bool whole,
		     struct cs_etm_recording *recording)
{
	struct placing placing = { memory, recording, dump->file->path, .file = dump->file };
	int err;

	/* Memory may well start with the header of an ELF file that it does not hold in full. */
	if (dump->file->is_elf && (placing__open(&placing) || !elf_file__has_code(&placing.elf)))
		dump->file->is_elf = false;
	if (whole && dump->file->is_elf && link_address(&placing.elf) == dump->address)
		err = placing__add_segments(&placing, 0);
	else
		err = array__push(&memory->regions, *dump);
	elf_file__close(&placing.elf);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/elf-code.h"

#define TEXT_SAMPLE_SIZE 256

static bool elf_file__is_cut(const struct elf_file *file)
{
	GElf_Phdr segment;

	if (file->header.e_phnum && !gelf_getphdr(file->elf, 0, &segment))
		return true;
	for (int i = 0; elf_file__next_load(file, &i, &segment);)
		if ((segment.p_flags & PF_X) && segment.p_filesz &&
		    !elf_file__bytes(file, segment.p_offset, segment.p_filesz))
			return elf_file__has_code(file);
	return false;
}

int elf_file__check_code(const struct elf_file *file, const struct cs_etm_binary *binary)
{
	/* `perf inject --jit` labels its images with the machine that it ran on. */
	bool is_arm = elf_file__is_arm(file) ||
		      !strncmp(basename(binary->path), "jitted-", strlen("jitted-"));

	if (is_arm && elf_file__is_cut(file))
		return -ENODATA;
	if (!binary->build_id_size && !is_arm)
		return -ENOEXEC;
	if (binary->build_id_size &&
	    (!file->build_id.size || build_id__differs(file->build_id, recorded_build_id(binary))))
		return is_arm ? -ESTALE : -ENOEXEC;
	return elf_file__has_code(file) ? 0 : -ENOEXEC;
}

static int elf_file__add(const struct elf_file *file, struct found_code *code,
			 const uint64_t *origin, uint64_t address, uint64_t offset, uint64_t size)
{
	uint64_t before;

	if (offset >= file->size)
		return 0;
	size = min_u64(size, file->size - offset);
	if (!origin)
		return found_code__add(code, offset, file->bytes + offset, size);
	before = address < *origin ? min_u64(*origin - address, size) : 0;
	return found_code__add(code, address + before - *origin, file->bytes + offset + before,
			       size - before);
}

int elf_file__add_code(const struct elf_file *file, struct found_code *code, const uint64_t *origin)
{
	GElf_Phdr segment;
	GElf_Shdr header;
	int err = 0;

	for (int i = 0; !err && elf_file__next_load(file, &i, &segment);)
		if (segment.p_flags & PF_X)
			err = elf_file__add(file, code, origin, segment.p_vaddr, segment.p_offset,
					    segment.p_filesz);
	if (err || code->pieces.nr)
		return err;
	/* The JIT images of older perfs have no segments. */
	for (Elf_Scn *section = NULL; !err && (section = elf_file__next(file, section, &header));)
		if (header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR))
			err = elf_file__add(file, code, origin, header.sh_addr, header.sh_offset,
					    header.sh_size);
	return err;
}

/* Such as a linker script or a wrapper, which may stand where a binary once did. */
static bool is_text(const struct file *file)
{
	for (size_t i = 0; i < min_u64(file->size, TEXT_SAMPLE_SIZE); i++)
		if (file->bytes[i] < '\t' || file->bytes[i] > '~')
			return false;
	return true;
}

int program_code__load(struct found_code *code, const struct file *file,
		       const struct cs_etm_binary *binary)
{
	struct elf_file elf;
	int err;

	if (file->size < SELFMAG || memcmp(file->bytes, ELFMAG, SELFMAG) != 0) {
		if (binary->build_id_size || is_text(file))
			return -ENOEXEC;
		return found_code__add(code, 0, file->bytes, file->size);
	}
	err = elf_file__begin(&elf, file->bytes, file->size);
	if (err)
		return err;
	err = elf_file__check_code(&elf, binary) ?: elf_file__add_code(&elf, code, NULL);
	elf_file__close(&elf);
	return err;
}

bool notes_hold_build_id(const uint8_t *notes, size_t size, const struct cs_etm_binary *binary)
{
	struct build_id id = find_build_id(notes, size);

	return id.size && !build_id__differs(id, recorded_build_id(binary));
}

// SPDX-License-Identifier: GPL-2.0
/* The layouts are those of the kernel's Documentation/arch/arm64/booting.rst and zboot-header.S. */
#include "cs-etm-input/kernel/boot-image.h"

#define HEADER_SIZE 64
#define HEADER_MEMORY_SIZE_AT 16
#define HEADER_MAGIC_AT 56
#define HEADER_PE_OFFSET_AT 60
#define PE_BASE_OF_CODE_AT 44

#define ZBOOT_MAGIC_AT 4
#define ZBOOT_PAYLOAD_AT 8
#define ZBOOT_PAYLOAD_SIZE_AT 12

#define BANNER "Linux version "

static bool holds(const struct blob *image, uint64_t offset, const char *text)
{
	return offset < image->size && image->size - offset >= strlen(text) &&
	       !memcmp(image->bytes + offset, text, strlen(text));
}

static int unpack_zboot(const struct blob *wrapper, struct blob *unpacked)
{
	uint64_t start = load_le32(wrapper->bytes + ZBOOT_PAYLOAD_AT);
	uint64_t size = load_le32(wrapper->bytes + ZBOOT_PAYLOAD_SIZE_AT);

	if (!size || start + size > wrapper->size)
		return -ENODATA;
	*unpacked = (struct blob){ .bytes = malloc(size), .size = size };
	if (!unpacked->bytes)
		return -ENOMEM;
	memcpy(unpacked->bytes, wrapper->bytes + start, size);
	return blob__unpack(unpacked);
}

int boot_image__open(const struct file *file, struct blob *unpacked, struct blob *image)
{
	*image = (struct blob){ .bytes = (uint8_t *)file->bytes, .size = file->size };
	if (image->size >= HEADER_SIZE && holds(image, ZBOOT_MAGIC_AT, "zimg")) {
		int err = unpack_zboot(image, unpacked);

		if (err)
			return err;
		*image = *unpacked;
	}
	return image->size >= HEADER_SIZE && holds(image, HEADER_MAGIC_AT, "ARM\x64") ? 0 :
											-ENOEXEC;
}

static bool is_in_own_notes(const struct blob *image, const uint8_t *note)
{
	const size_t page = 0x1000;
	const uint8_t *page_start = image->bytes + (note - image->bytes) / page * page;

	/* The vdsos have build IDs too, in the first page of their ELF files. */
	return memcmp(page_start, ELFMAG, SELFMAG) != 0;
}

struct build_id boot_image__build_id(const struct blob *image)
{
	static const uint8_t type_and_owner[] = { NT_GNU_BUILD_ID, 0, 0, 0, 'G', 'N', 'U', 0 };
	const uint8_t *end = image->bytes + image->size;

	for (const uint8_t *at = image->bytes + HEADER_SIZE;
	     (at = memmem(at, end - at, type_and_owner, sizeof(type_and_owner))); at++) {
		struct build_id id = { at + sizeof(type_and_owner), load_le32(at - 4) };

		if (load_le32(at - 8) == sizeof(ELF_NOTE_GNU) &&
		    id.size <= (size_t)(end - id.bytes) && is_in_own_notes(image, at))
			return id;
	}
	return (struct build_id){};
}

bool boot_image__find_anchor(const struct blob *image, const char *anchor, uint64_t *offset)
{
	uint64_t pe = load_le32(image->bytes + HEADER_PE_OFFSET_AT);

	*offset = 0;
	if (!strcmp(anchor, "_text"))
		return true;
	if (strcmp(anchor, "_stext") != 0 || !holds(image, pe, "PE") ||
	    pe + PE_BASE_OF_CODE_AT + sizeof(uint32_t) > image->size)
		return false;
	*offset = load_le32(image->bytes + pe + PE_BASE_OF_CODE_AT);
	return true;
}

bool boot_image__find_start(const struct blob *image, const struct kallsyms *names,
			    uint64_t *address)
{
	uint64_t other;

	/* kallsyms lists _text only if it lists all symbols. */
	if (!kallsyms__find(names, "_text", address)) {
		if (!kallsyms__find(names, "_stext", address) ||
		    !boot_image__find_anchor(image, "_stext", &other))
			return false;
		*address -= other;
	}
	if (kallsyms__find(names, "_end", &other) &&
	    other - *address != load_le64(image->bytes + HEADER_MEMORY_SIZE_AT))
		return false;
	/* Without the right to see them, all addresses read as 0. */
	return *address >> 63 && (!kallsyms__find(names, "linux_banner", &other) ||
				  holds(image, other - *address, BANNER));
}

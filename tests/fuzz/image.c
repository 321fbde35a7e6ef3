// SPDX-License-Identifier: GPL-2.0
/* ELF files, compressed or not, as each kind of binary. Every piece of code must be readable. */
#include <sys/mman.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/member.h"
#include "cs-etm-session/machine/binaries.h"
#include "cs-etm-session/patches/sites.h"
#include "tests/fuzz/fuzz.h"

static void check_and_free(struct found_code *code)
{
	array_for_each(piece, &code->pieces) {
		const volatile uint8_t *bytes = piece->bytes;

		REQUIRE(piece->size && piece->offset + piece->size > piece->offset);
		(void)bytes[0];
		(void)bytes[piece->size - 1];
	}
	found_code__free(code);
}

static void check_and_free_image(struct cs_etm_image *image)
{
	array_for_each(span, &image->spans) {
		const volatile uint8_t *bytes = span->bytes;

		(void)bytes[0];
		(void)bytes[span->end - span->start - 1];
	}
	for (size_t i = 0; image->sites && i < image->sites->all.nr; i++)
		site__affects_flow(&image->sites->all.items[i], true);
	array__free(&image->spans);
	sites__delete(image->sites);
}

/* As a vmlinux, an Image or a module; or as a kcore. */
static void load_kernel_code(const struct cs_etm_binary *binary, const struct blob *blob,
			     bool as_kcore)
{
	struct cs_etm_finder_opts opts = { sizeof(opts), .symfs = "/nowhere" };
	int fd = memfd_create("kernel", 0);
	struct cs_etm_image image = {};
	struct cs_etm_finder *finder;
	struct search search;
	char path[64];

	REQUIRE(fd >= 0 && write(fd, blob->bytes, blob->size) == (ssize_t)blob->size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	opts.kcore = path;
	REQUIRE(!cs_etm_finder__new(&opts, &finder));
	search__init(&search, finder, binary, &image);
	if (as_kcore)
		search__find_kernel_code(&search);
	else
		search__try_kernel_file(&search, path);
	check_and_free_image(&image);
	cs_etm_finder__delete(finder);
	close(fd);
}

static void load(struct found_code *code, const struct cs_etm_binary *binary,
		 const struct blob *blob)
{
	struct file file = { .bytes = blob->bytes, .size = blob->size };

	if (binary->kind == CS_ETM_BINARY_FILE)
		program_code__load(code, &file, binary);
	else
		load_kernel_code(binary, blob, false);
	check_and_free(code);
}

static void check_member(const struct blob *blob, const char *name)
{
	size_t size = blob->size;
	const uint8_t *member = find_member(blob->bytes, &size, name);

	REQUIRE(!member || (member >= blob->bytes && member + size <= blob->bytes + blob->size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cs_etm_binary binary = {
		.path = "/binary",
		.anchor = "_text",
		.address = 0x1000,
		.size = 0x10000,
		.build_id = { 1, 2, 3, 4 },
	};
	struct blob file = { .bytes = malloc(size + 1), .size = size };

	REQUIRE(file.bytes);
	memcpy(file.bytes, data, size);
	if (!blob__unpack(&file))
		for (int kind = CS_ETM_BINARY_FILE; kind <= CS_ETM_BINARY_MODULE; kind++)
			for (int id_size = 0; id_size <= 4; id_size += 4) {
				struct found_code code = {};

				binary.kind = kind;
				binary.build_id_size = id_size;
				load(&code, &binary, &file);
			}
	check_member(&file, VDSO);
	check_member(&file, "lib.so");
	binary.kind = CS_ETM_BINARY_KERNEL;
	load_kernel_code(&binary, &file, true);
	blob__free(&file);
	return 0;
}

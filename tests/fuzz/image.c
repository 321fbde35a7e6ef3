// SPDX-License-Identifier: GPL-2.0
/* ELF files, compressed or not, as each kind of binary. Every piece of code must be readable. */
#include <sys/mman.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kcore.h"
#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/member.h"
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

static void load_as_kcore(struct cs_etm_binary *binary, const uint8_t *data, size_t size)
{
	int fd = memfd_create("kcore", 0);
	struct found_code code = {};
	char path[64];

	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	binary->kind = CS_ETM_BINARY_KERNEL;
	kcore__load(&code, binary, path, true);
	check_and_free(&code);
	close(fd);
}

static void load(struct found_code *code, const struct cs_etm_binary *binary,
		 const struct blob *blob)
{
	struct file file = { .bytes = blob->bytes, .size = blob->size };
	struct cs_etm_finder *finder;
	struct search search;

	REQUIRE(!cs_etm_finder__new(&(struct cs_etm_finder_opts){ sizeof(struct cs_etm_finder_opts),
								  .symfs = "/nowhere" },
				    &finder));
	search__init(&search, finder, binary, NULL);
	if (binary->kind == CS_ETM_BINARY_FILE)
		program_code__load(code, &file, binary);
	else
		kernel_code__load(code, &file, &search);
	check_and_free(code);
	cs_etm_finder__delete(finder);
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
	blob__free(&file);
	load_as_kcore(&binary, data, size);
	return 0;
}

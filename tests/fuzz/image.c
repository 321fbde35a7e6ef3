// SPDX-License-Identifier: GPL-2.0
/* ELF files, compressed or not, as each kind of binary. Every piece of code must be readable. */
#include <sys/mman.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kcore.h"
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
				elf_code__load(&code, &binary, file.bytes, file.size);
				check_and_free(&code);
			}
	blob__free(&file);
	load_as_kcore(&binary, data, size);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* The counts reader. What it accepts must survive being written and read again. */
#include <zlib.h>

#include "cs-etm-tool/profile/counts.h"
#include "tests/fuzz/fuzz.h"

/* The file as we would write it, or NULL if it is refused. */
static char *rewrite(const void *bytes, size_t size, size_t *new_size)
{
	struct profile profile = {};
	char *written = NULL;
	const char *why;

	if (!counts__read(&profile, bytes, size, &why)) {
		FILE *out = open_memstream(&written, new_size);

		profile__settle(&profile);
		REQUIRE(out && !counts__write(&profile, NULL, out) && !fclose(out));
	}
	profile__free(&profile);
	return written;
}

static void check(const void *bytes, size_t size)
{
	size_t first_size, second_size;
	char *first = rewrite(bytes, size, &first_size), *second;

	if (!first)
		return;
	second = rewrite(first, first_size, &second_size);
	REQUIRE(second && second_size == first_size && !memcmp(first, second, first_size));
	free(first);
	free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct counts_header header = { .version = htole32(1), .payload_size = htole32(size) };
	uLongf packed = compressBound(size);
	uint8_t *file = malloc(sizeof(header) + packed);

	check(data, size);

	/* Mutations never pass the checksum, so try the input as a payload too. */
	REQUIRE(file && !compress2(file + sizeof(header), &packed, data, size, Z_NO_COMPRESSION));
	memcpy(header.magic, COUNTS_MAGIC, sizeof(header.magic));
	memcpy(file, &header, sizeof(header));
	check(file, sizeof(header) + packed);
	free(file);
	return 0;
}

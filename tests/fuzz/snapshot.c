// SPDX-License-Identifier: GPL-2.0
/* Arm snapshots. Form feeds cut the input into the files snapshot.ini, 1, 2 and so on. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include <cs-etm/recording.h>

#include "tests/fuzz/fuzz.h"

#define MAX_FILES 8

static const char *file_path(const char *directory, int index, char path[PATH_MAX])
{
	if (index)
		snprintf(path, PATH_MAX, "%s/%d", directory, index);
	else
		snprintf(path, PATH_MAX, "%s/snapshot.ini", directory);
	return path;
}

/* Returns the start of the next file. With no slashes, no name leads out of the directory. */
static const uint8_t *write_file(const char *path, const uint8_t *at, const uint8_t *end)
{
	FILE *file = fopen(path, "w");

	REQUIRE(file);
	for (; at < end && *at != '\f'; at++)
		putc(*at == '/' || *at == '\\' ? '_' : *at, file);
	REQUIRE(!fclose(file));
	return at + (at < end);
}

static int check_record(void *context, const struct cs_etm_record *record)
{
	(void)context;
	REQUIRE(record->size && record->size % sizeof(uint64_t) == 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char directory[] = P_tmpdir "/cs-etm-fuzz-XXXXXX", path[PATH_MAX];
	struct cs_etm_recording *recording;
	const uint8_t *at = data;
	int nr = 0;

	REQUIRE(mkdtemp(directory));
	while (at < data + size && nr < MAX_FILES)
		at = write_file(file_path(directory, nr++, path), at, data + size);
	if (cs_etm_recording__open(directory, NULL, &recording))
		REQUIRE(*cs_etm_recording__error(recording));
	else
		REQUIRE(!cs_etm_recording__records(recording, check_record, NULL));
	cs_etm_recording__close(recording);
	while (nr--)
		unlink(file_path(directory, nr, path));
	rmdir(directory);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* The translation of simpleperf's files. Nothing of simpleperf's own may be left in the result. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-input/foreign/branch-list.h"
#include "tests/fuzz/fuzz.h"

static int check_record(void *context, const struct cs_etm_record *record)
{
	struct stat status;

	(void)context;
	REQUIRE(record->type < 32768);
	if (record->aux_size)
		REQUIRE(!fstat(record->aux_fd, &status) &&
			record->aux_offset + record->aux_size <= (uint64_t)status.st_size);
	return 0;
}

static int check_binary(void *context, const struct cs_etm_binary *binary)
{
	(void)context;
	REQUIRE(binary->path && binary->build_id_size <= CS_ETM_MAX_BUILD_ID);
	return 0;
}

static int read_last_atom(void *last, const struct branch_path *path)
{
	if (path->nr_atoms)
		*(uint8_t *)last = path->atoms[(path->nr_atoms - 1) / 8];
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cs_etm_recording *recording;
	int fd = memfd_create("simpleperf", 0);
	char path[64];
	uint8_t last;

	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (cs_etm_recording__open(path, NULL, &recording))
		REQUIRE(*cs_etm_recording__error(recording));
	else if (recording->branch_list.bytes)
		branch_list__visit(recording, &(struct branch_list_visitor){
						      check_binary, read_last_atom, &last });
	else if (cs_etm_recording__format(recording) == CS_ETM_FORMAT_SIMPLEPERF)
		REQUIRE(!cs_etm_recording__records(recording, check_record, NULL));
	cs_etm_recording__close(recording);
	close(fd);
	return 0;
}

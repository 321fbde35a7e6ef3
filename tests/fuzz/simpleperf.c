// SPDX-License-Identifier: GPL-2.0
/* The translation of simpleperf's files. Nothing of simpleperf's own may be left in the result. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cs-etm/recording.h>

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cs_etm_recording *recording;
	int fd = memfd_create("simpleperf", 0);
	char path[64];

	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (cs_etm_recording__open(path, NULL, &recording))
		REQUIRE(*cs_etm_recording__error(recording));
	else if (cs_etm_recording__format(recording) == CS_ETM_FORMAT_SIMPLEPERF)
		REQUIRE(!cs_etm_recording__records(recording, check_record, NULL));
	cs_etm_recording__close(recording);
	close(fd);
	return 0;
}

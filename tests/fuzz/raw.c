// SPDX-License-Identifier: GPL-2.0
/* Raw buffers. The first byte picks the options, the next 256 are the code, and the rest is trace. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cs-etm/cs-etm.h>

#include "tests/fuzz/fuzz.h"

#define CODE_SIZE 256
#define CODE_ADDRESS 0x1000

static int file_of(const uint8_t *bytes, size_t size, char *path, size_t room)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	REQUIRE(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
	snprintf(path, room, "/proc/self/fd/%d", fd);
	return fd;
}

static void decode(struct cs_etm_recording *recording, uint64_t size)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts), .jobs = 1 };
	const struct cs_etm_totals *totals;
	struct cs_etm_session *session;

	REQUIRE(!cs_etm_recording__new_session(recording, &opts, &session));
	REQUIRE(!cs_etm_session__flush(session, true));
	totals = cs_etm_session__totals(session);
	REQUIRE(totals->lost_bytes <= totals->trace_bytes && totals->aux_bytes <= size);
	cs_etm_session__delete(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char code_path[32], trace_path[32];
	struct cs_etm_image_file image = { code_path, CODE_ADDRESS, CS_ETM_PLACE_AT };
	struct cs_etm_capture_opts capture = { .size = sizeof(capture),
					       .images = &image,
					       .nr_images = 1,
					       .has_protocol = true,
					       .has_profile = true,
					       .force = true };
	struct cs_etm_recording_opts opts = { .size = sizeof(opts), .capture = &capture };
	struct cs_etm_recording *recording;
	int code, trace;

	if (size < 1 + CODE_SIZE)
		return 0;
	capture.protocol = data[0] & 3;
	capture.profile = data[0] & 4 ? CS_ETM_PROFILE_M : CS_ETM_PROFILE_A;
	capture.wrap = data[0] >> 3;
	code = file_of(data + 1, CODE_SIZE, code_path, sizeof(code_path));
	trace = file_of(data + 1 + CODE_SIZE, size - 1 - CODE_SIZE, trace_path, sizeof(trace_path));
	if (cs_etm_recording__open(trace_path, &opts, &recording))
		REQUIRE(*cs_etm_recording__error(recording));
	else
		decode(recording, size);
	cs_etm_recording__close(recording);
	close(code);
	close(trace);
	return 0;
}

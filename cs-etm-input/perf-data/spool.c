// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/perf-data/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_SIZE (256 << 10)

int spool__fail_to_read(struct cs_etm_recording *recording, int error)
{
	return recording__fail(recording, -error, "cannot read it: %s", strerror(error));
}

int spool__read(struct cs_etm_recording *recording, int fd, void *buffer, size_t size,
		uint64_t offset)
{
	while (size) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, buffer, size, (off_t)offset));

		if (got < 0)
			return spool__fail_to_read(recording, errno);
		if (!got)
			return recording__fail(recording, -EIO,
					       "it shrank while it was being read");
		buffer = (uint8_t *)buffer + got;
		offset += got;
		size -= got;
	}
	return 0;
}

/* /var/tmp comes first, as /tmp is often in memory. */
static const char *spool_directory(void)
{
	const char *directory = secure_getenv("TMPDIR");

	if (directory && *directory)
		return directory;
	return access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

static int fail_to_spool(struct cs_etm_recording *recording, int error)
{
	return recording__fail(recording, -error,
			       "cannot keep a copy of it in %s: %s (TMPDIR names another place)",
			       spool_directory(), strerror(error));
}

int spool__open(struct cs_etm_recording *recording, struct byte_range *spool)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/cs-etm-XXXXXX", spool_directory());
	*spool = (struct byte_range){ .fd = mkostemp(path, O_CLOEXEC) };
	if (spool->fd < 0)
		return fail_to_spool(recording, errno);
	unlink(path);
	return recording__keep_fd(recording, spool->fd);
}

/* The descriptor's own position stays at the start, where perf reads the copy from. */
int spool__append(struct cs_etm_recording *recording, struct byte_range *spool, const void *bytes,
		  size_t size)
{
	while (size) {
		ssize_t done =
			TEMP_FAILURE_RETRY(pwrite(spool->fd, bytes, size, (off_t)spool->end));

		if (done <= 0)
			return fail_to_spool(recording, done ? errno : EIO);
		bytes = (const uint8_t *)bytes + done;
		spool->end += done;
		size -= done;
	}
	return 0;
}

int spool__fill(struct cs_etm_recording *recording, cs_etm_read_fn read, void *context,
		spool_filter_fn worth_reading, struct byte_range *spool)
{
	uint8_t *buffer = malloc(COPY_SIZE);
	int error = buffer ? spool__open(recording, spool) : -ENOMEM;
	uint8_t start[8];

	while (!error && (!worth_reading || spool->end < sizeof(start) || worth_reading(start))) {
		int64_t got = read(context, buffer, COPY_SIZE);

		if (got <= 0) {
			error = got ? spool__fail_to_read(recording, (int)-got) : 0;
			break;
		}
		if (spool->end < sizeof(start))
			memcpy(start + spool->end, buffer,
			       min_u64(got, sizeof(start) - spool->end));
		error = spool__append(recording, spool, buffer, got);
	}
	free(buffer);
	return error;
}

int64_t read_descriptor(void *fd, void *buffer, size_t size)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(*(int *)fd, buffer, size));

	return got < 0 ? -errno : got;
}

int spool__take(struct cs_etm_recording *recording, int fd, spool_filter_fn worth_reading,
		struct byte_range *file)
{
	struct stat status;
	int error = recording__keep_fd(recording, fd);

	if (error)
		return error;
	if (fstat(fd, &status))
		return spool__fail_to_read(recording, errno);
	if (S_ISREG(status.st_mode) && !lseek(fd, 0, SEEK_CUR)) {
		*file = (struct byte_range){ .fd = fd, .end = status.st_size };
		return 0;
	}
	if (isatty(fd))
		return recording__fail(recording, -EINVAL, "it is a terminal, not a recording");
	return spool__fill(recording, read_descriptor, &fd, worth_reading, file);
}

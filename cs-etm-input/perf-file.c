// SPDX-License-Identifier: GPL-2.0
/* Gets perf.data into a file that can be read at any offset. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-input/perf-data.h"

#define COPY_SIZE (256 << 10)

#if __BYTE_ORDER != __LITTLE_ENDIAN
#error "perf.data is read and written as the host's own words, which must be little-endian"
#endif

static int fail_to_read(struct cs_etm_recording *recording, int error)
{
	return recording__fail(recording, -error, "cannot read it: %s", strerror(error));
}

int perf_file__read(struct cs_etm_recording *recording, void *buffer, size_t size, uint64_t offset)
{
	while (size) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(recording->fd, buffer, size, (off_t)offset));

		if (got < 0)
			return fail_to_read(recording, errno);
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
	return recording__fail(recording, error,
			       "cannot keep a copy of it in %s: %s (TMPDIR names another place)",
			       spool_directory(), strerror(-error));
}

int perf_file__open_spool(struct cs_etm_recording *recording)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/cs-etm-XXXXXX", spool_directory());
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return fail_to_spool(recording, -errno);
	unlink(path);
	return recording__keep_fd(recording, fd) ?: fd;
}

int write_all(int fd, const void *bytes, size_t size)
{
	while (size) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));

		if (written <= 0)
			return written ? -errno : -EIO;
		bytes = (const uint8_t *)bytes + written;
		size -= written;
	}
	return 0;
}

static int spool(struct cs_etm_recording *recording, int pipe_fd, uint8_t *buffer)
{
	char magic[PERF_MAGIC_SIZE] = {};
	int error = 0;

	recording->fd = perf_file__open_spool(recording);
	if (recording->fd < 0)
		return recording->fd;
	while (!error) {
		size_t known = min_u64(recording->file_size, sizeof(magic));
		ssize_t got;

		/* An endless stream of something else must not fill the disk. */
		if (known == sizeof(magic) && memcmp(magic, PERF_MAGIC, known) != 0)
			return 0;
		got = TEMP_FAILURE_RETRY(read(pipe_fd, buffer, COPY_SIZE));
		if (got <= 0)
			return got ? fail_to_read(recording, errno) : 0;
		memcpy(magic + known, buffer, min_u64(got, sizeof(magic) - known));
		recording->file_size += got;
		error = write_all(recording->fd, buffer, got);
	}
	return fail_to_spool(recording, error);
}

int perf_file__attach(struct cs_etm_recording *recording, int fd)
{
	struct stat status;
	uint8_t *buffer;
	int error = recording__keep_fd(recording, fd);

	if (error)
		return error;
	if (fstat(fd, &status))
		return fail_to_read(recording, errno);
	if (S_ISREG(status.st_mode) && !lseek(fd, 0, SEEK_CUR)) {
		recording->fd = fd;
		recording->file_size = status.st_size;
		return 0;
	}
	if (isatty(fd))
		return recording__fail(recording, -EINVAL, "it is a terminal, not a recording");

	buffer = malloc(COPY_SIZE);
	error = buffer ? spool(recording, fd, buffer) : -ENOMEM;
	free(buffer);
	return error;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/input-file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-tool/profile/counts.h"

#define READ_SIZE (64 << 10)

static ssize_t peek_at_pipe(int fd, char *bytes, size_t size)
{
	int copy[2];
	ssize_t got;

	if (pipe2(copy, O_CLOEXEC))
		return -1;
	got = TEMP_FAILURE_RETRY(tee(fd, copy[1], size, 0));
	if (got > 0)
		got = read(copy[0], bytes, got);
	close(copy[0]);
	close(copy[1]);
	return got;
}

/* A pipe or a socket may have only some of the next @size bytes yet. */
static ssize_t peek(int fd, char *bytes, size_t size)
{
	struct stat status;

	if (fstat(fd, &status))
		return -1;
	if (S_ISFIFO(status.st_mode))
		return peek_at_pipe(fd, bytes, size);
	if (S_ISSOCK(status.st_mode))
		return recv(fd, bytes, size, MSG_PEEK);
	return pread(fd, bytes, size, lseek(fd, 0, SEEK_CUR));
}

void input_file__open(struct input_file *file, const char *path)
{
	char magic[COUNTS_MAGIC_SIZE];
	ssize_t got;

	*file = (struct input_file){ .path = path, .name = path };
	if (strcmp(path, "-") != 0) {
		file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		file->fd = dup(STDIN_FILENO);
		file->name = "standard input";
	}
	got = file->fd < 0 ? 0 : peek(file->fd, magic, sizeof(magic));
	file->is_counts = got > 0 && !memcmp(magic, COUNTS_MAGIC, got);
}

void input_file__close(struct input_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
}

int input_file__read(const struct input_file *file, byte_array *bytes)
{
	for (;;) {
		ssize_t got;

		if (array__reserve(bytes, READ_SIZE))
			return -ENOMEM;
		got = TEMP_FAILURE_RETRY(read(file->fd, bytes->items + bytes->nr, READ_SIZE));
		if (got <= 0)
			return got ? -errno : 0;
		bytes->nr += got;
	}
}

int input_file__open_recording(const struct input_file *file, struct decoding *decoding,
			       const struct options *options)
{
	struct stat status;
	int err, saved;

	if (file->fd < 0 || fstat(file->fd, &status) || !S_ISFIFO(status.st_mode))
		return decoding__open(decoding, options, file->path);
	/* A second open() would wait for ever if the writer is done, so ours is lent as "-". */
	saved = dup(STDIN_FILENO);
	dup2(file->fd, STDIN_FILENO);
	err = decoding__open_named(decoding, options, "-", file->name);
	if (saved >= 0) {
		dup2(saved, STDIN_FILENO);
		close(saved);
	}
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/output.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-tool/message.h"

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGABRT };

static char stream_buffer[64 << 10];

/* For the signal handler, which may run on any thread. */
static char unfinished_path[PATH_MAX];
static volatile sig_atomic_t unfinished;

static void remove_and_die(int signal_number)
{
	if (unfinished)
		unlink(unfinished_path);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void remove_on_signals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (signal(fatal_signals[i], remove_and_die) == SIG_IGN)
			signal(fatal_signals[i], SIG_IGN); /* as under nohup */
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;

	return !fstat(fd, &other) && same_file(file, &other);
}

static bool is_named(const struct stat *file, const char *path)
{
	struct stat other;

	return path && !stat(path, &other) && same_file(file, &other);
}

/* Whether @file, at @path, is the recording @input, or lies in it if that is a directory. */
static bool is_part_of(const struct stat *file, const char *path, const char *input)
{
	char directory[PATH_MAX], real[PATH_MAX];
	size_t length;

	if (!strcmp(input, "-"))
		return is_open_as(file, STDIN_FILENO);
	if (is_named(file, input))
		return true;
	if (!realpath(input, directory) || !realpath(path, real))
		return false;
	length = strlen(directory);
	return !strncmp(real, directory, length) && real[length] == '/';
}

static bool is_input(const struct stat *file, const char *path, const struct options *options)
{
	for (size_t i = 0; i < options->inputs.nr; i++)
		if (is_part_of(file, path, options->inputs.items[i]))
			return true;
	for (const char *const *binary = options->recording.binaries; binary && *binary; binary++)
		if (is_named(file, *binary))
			return true;
	return is_named(file, options->recording.vmlinux);
}

static mode_t new_file_mode(unsigned int flags)
{
	mode_t mask = umask(0);

	umask(mask);
	return (flags & OUTPUT_PRIVATE ? 0600 : 0666) & ~mask;
}

/* Returns a descriptor, or -1 with errno set. @old is the file to be replaced, if any. */
static int open_temporary(struct output *output, const char *path, const struct stat *old)
{
	const char *slash;
	int fd;

	if (old && access(path, W_OK))
		return -1;
	/* Replace what a symbolic link points to, not the link. */
	output->final_path = old ? realpath(path, NULL) : strdup(path);
	if (!output->final_path)
		return -1;
	slash = strrchr(output->final_path, '/');
	snprintf(unfinished_path, sizeof(unfinished_path), "%.*s.cs-etm-XXXXXX",
		 slash ? (int)(slash + 1 - output->final_path) : 0, output->final_path);
	remove_on_signals();
	unfinished = true;
	fd = mkostemp(unfinished_path, O_CLOEXEC);
	unfinished = fd >= 0;
	/* A file system without modes is no reason to fail. */
	if (fd >= 0)
		fchmod(fd, old ? old->st_mode & 0777 : new_file_mode(output->flags));
	return fd;
}

/* stdio forgets why a write failed, so the stream writes through us. */
static ssize_t write_stream(void *output, const char *bytes, size_t size)
{
	return output__write(output, bytes, size) ? 0 : (ssize_t)size;
}

int output__open(struct output *output, const char *path, const struct options *options,
		 unsigned int flags)
{
	bool standard = !strcmp(path, "-");
	struct stat old;
	bool exists = !(standard ? fstat(STDOUT_FILENO, &old) : stat(path, &old));

	*output = (struct output){ .name = standard ? "standard output" : path, .flags = flags };
	if (exists && S_ISREG(old.st_mode) && is_input(&old, path, options))
		return fail(-EINVAL, "%s is an input, and will not be overwritten", output->name);

	if (standard || (exists && is_open_as(&old, STDOUT_FILENO)))
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (exists && !S_ISREG(old.st_mode))
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else
		output->fd = open_temporary(output, path, exists ? &old : NULL);
	if (output->fd < 0)
		return output__close(output, output__fail(output, -errno));

	output->file = fopencookie(output, "w", (cookie_io_functions_t){ .write = write_stream });
	if (!output->file) {
		close(output->fd);
		return output__close(output, output__fail(output, -ENOMEM));
	}
	setvbuf(output->file, stream_buffer, isatty(output->fd) ? _IOLBF : _IOFBF,
		sizeof(stream_buffer));
	return 0;
}

int output__fail(struct output *output, int error)
{
	if (output->error)
		return output->error;
	output->error = error;
	if (error != -EPIPE || !(output->flags & OUTPUT_LISTING))
		message("cannot write to %s: %s", output->name, strerror(-error));
	return error;
}

int output__write(struct output *output, const void *bytes, size_t size)
{
	while (size && !output->error) {
		ssize_t written = write(output->fd, bytes, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return output__fail(output, written ? -errno : -EIO);
		bytes = (const char *)bytes + written;
		size -= written;
	}
	return output->error;
}

int output__check(const struct output *output)
{
	return output->error;
}

int output__close(struct output *output, int error)
{
	if (output->file) {
		fclose(output->file);
		if (close(output->fd))
			output__fail(output, -errno);
		error = error ?: output->error;
	}
	if (output->final_path && unfinished) {
		if (!error && rename(unfinished_path, output->final_path))
			error = output__fail(output, -errno);
		if (error)
			unlink(unfinished_path);
		unfinished = false;
	}
	free(output->final_path);
	output->final_path = NULL;
	output->file = NULL;
	return error;
}

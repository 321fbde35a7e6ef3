// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/output.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-base/write-all.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/message.h"

#define MAX_LINKS 40
#define OPEN_FILES "/proc/self/fd"

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGABRT };

static char stream_buffer[64 << 10];

/* The output's name until it is whole, if it needs one. The signal handler runs on any thread. */
static char unfinished_path[PATH_MAX];
static volatile sig_atomic_t unfinished;

static void remove_unfinished(void)
{
	if (unfinished)
		unlink(unfinished_path);
}

static void remove_and_die(int signal_number)
{
	remove_unfinished();
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

static void remove_on_signals(void)
{
	struct sigaction old;

	/* One that is ignored, as under nohup, or that ends a piped recording, is not fatal. */
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			signal(fatal_signals[i], remove_and_die);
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

/* It may be a binary that the recording maps, whether or not the trace enters it. */
static bool is_elf(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char magic[SELFMAG] = {};

	if (fd < 0)
		return false;
	if (read(fd, magic, sizeof(magic)) < 0)
		magic[0] = '\0';
	close(fd);
	return !memcmp(magic, ELFMAG, SELFMAG);
}

static int refuse(const struct output *output, const char *what)
{
	return fail(-EINVAL, "%s is %s, and will not be overwritten", output->name, what);
}

/* The length of @path's directory, with its slash. */
static int directory_length(const char *path)
{
	return (int)(basename(path) - path);
}

/* Unlike realpath(), this also follows a link to a file that is not there yet. */
static char *follow_links(const char *path)
{
	char *name = strdup(path), target[PATH_MAX];

	for (int i = 0; name && i < MAX_LINKS; i++) {
		ssize_t size = readlink(name, target, sizeof(target));
		char *link = name;

		if (size <= 0)
			break;
		if (asprintf(&name, "%.*s%.*s", *target == '/' ? 0 : directory_length(link), link,
			     (int)size, target) < 0)
			name = NULL;
		free(link);
	}
	return name;
}

/* Chooses a name beside the output's, which an exit or a fatal signal will remove. */
static const char *name_unfinished(const struct output *output)
{
	uint64_t unique;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		unique = getpid();
	snprintf(unfinished_path, sizeof(unfinished_path), "%.*s.cs-etm-%" PRIx64,
		 directory_length(output->final_path), output->final_path, unique);
	remove_on_signals();
	atexit(remove_unfinished);
	unfinished = true;
	return unfinished_path;
}

/* Returns a descriptor, or -1 with errno set. @old is the file to be replaced, if any. */
static int open_temporary(struct output *output, const char *path, const struct stat *old)
{
	bool private = output->flags & OUTPUT_PRIVATE;
	mode_t mode = private || old ? 0600 : 0666;
	char directory[PATH_MAX];
	int fd = -1;

	if (old && access(path, W_OK))
		return -1;
	output->final_path = follow_links(path);
	if (!output->final_path)
		return -1;
	snprintf(directory, sizeof(directory), "%.*s.", directory_length(output->final_path),
		 output->final_path);
	/* A file without a name cannot be left behind. NFS has none, and naming one takes /proc. */
	if (!access(OPEN_FILES, X_OK))
		fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (fd < 0)
		fd = open(name_unfinished(output), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
	/* A file system without modes is no reason to fail. */
	if (fd >= 0 && old && !private)
		fchmod(fd, old->st_mode & 0777);
	return fd;
}

/* Names a nameless file: finally if that name is free, and otherwise for rename(). */
static int link_temporary(const struct output *output)
{
	char self[32];

	snprintf(self, sizeof(self), OPEN_FILES "/%d", output->fd);
	if (!linkat(AT_FDCWD, self, AT_FDCWD, output->final_path, AT_SYMLINK_FOLLOW))
		return 0;
	if (errno == EEXIST &&
	    !linkat(AT_FDCWD, self, AT_FDCWD, name_unfinished(output), AT_SYMLINK_FOLLOW))
		return 0;
	return -errno;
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
	int error = (standard ? fstat(STDOUT_FILENO, &old) : stat(path, &old)) ? -errno : 0;
	bool exists = !error;

	*output = (struct output){ .name = standard ? "standard output" : path,
				   .flags = flags,
				   .one_thread = options->jobs == 1 };
	if (error && error != -ENOENT)
		return output__fail(output, error);
	if (exists && S_ISREG(old.st_mode) && is_input(&old, path, options))
		return refuse(output, "an input");
	if (exists && S_ISREG(old.st_mode) && is_elf(standard ? OPEN_FILES "/1" : path))
		return refuse(output, "a program or its debug file");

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
	/* A reader such as head(1) may leave, and that is no news. */
	if (error != -EPIPE)
		message("cannot write to %s: %s", output->name, strerror(-error));
	return error;
}

static void *write_pending(void *context)
{
	struct output *output = context;

	output->pending.error = write_all(output->fd, output->pending.bytes, output->pending.size);
	return NULL;
}

int output__wait(struct output *output)
{
	if (output->pending.has_thread)
		pthread_join(output->pending.thread, NULL);
	output->pending.has_thread = false;
	return output->pending.error ? output__fail(output, output->pending.error) : output->error;
}

int output__start_write(struct output *output, const void *bytes, size_t size)
{
	struct pending_write *pending = &output->pending;

	if (output__wait(output))
		return output->error;
	*pending = (struct pending_write){ .bytes = bytes, .size = size };
	pending->has_thread = !output->one_thread &&
			      !pthread_create(&pending->thread, NULL, write_pending, output);
	if (pending->has_thread)
		return 0;
	write_pending(output);
	return output__wait(output);
}

int output__write(struct output *output, const void *bytes, size_t size)
{
	int error = output__wait(output) ?: write_all(output->fd, bytes, size);

	return error ? output__fail(output, error) : 0;
}

int output__check(const struct output *output)
{
	return output->error;
}

/* Which binaries are read, and whether they stayed as they were, is known only at the end. */
static int check_binaries(const struct output *output)
{
	struct stat old;

	if (output->final_path && !stat(output->final_path, &old) && files__have_read(&old))
		return refuse(output, "an input");
	return files__check();
}

int output__close(struct output *output, int error)
{
	output__wait(output);
	if (!error && output->file)
		error = check_binaries(output);
	if (output->file) {
		fclose(output->file);
		if (output->final_path && !unfinished && !error && !output->error) {
			error = link_temporary(output);
			if (error)
				output__fail(output, error);
		}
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

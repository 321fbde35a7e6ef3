// SPDX-License-Identifier: GPL-2.0
/* A recording's life: which reader takes it, and its end. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/capture/capture.h"
#include "cs-etm-input/capture/load.h"
#include "cs-etm-input/capture/snapshot.h"
#include "cs-etm-input/foreign/branch-list.h"
#include "cs-etm-input/foreign/foreign.h"
#include "cs-etm-input/images/finder.h"
#include "cs-etm-input/perf-data/header.h"
#include "cs-etm-input/perf-data/spool.h"

static bool is_known(const uint8_t *start)
{
	return !memcmp(start, PERF_MAGIC, PERF_MAGIC_SIZE) || branch_list__may_start(start);
}

static bool is_pipe(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* Returns the size of a header after which the pipe can be decoded live. With 0 it has been spooled. */
static int64_t take_source(struct cs_etm_recording *recording)
{
	struct pipe_window *pipe = &recording->pipe;
	int64_t size = 0;

	if (recording->opts.flags & CS_ETM_RECORDING_LIVE)
		size = pipe_window__find_header(pipe);
	if (size < 0)
		return spool__fail_to_read(recording, (int)-size);
	return size ?: spool__fill(recording, pipe_window__read, pipe, is_known, &recording->file);
}

/* As take_source(), of @fd, which it takes over, or with -1 of the caller's source. */
static int64_t take_input(struct cs_etm_recording *recording, int fd)
{
	if (fd >= 0 && !is_pipe(fd))
		return spool__take(recording, fd, is_known, &recording->file);
	recording->pipe_fd = fd;
	recording->pipe.read = fd < 0 ? recording->opts.read : read_descriptor;
	recording->pipe.source = fd < 0 ? recording->opts.source : &recording->pipe_fd;
	if (fd >= 0 && recording__keep_fd(recording, fd))
		return -ENOMEM;
	return take_source(recording);
}

static int read_perf_data(struct cs_etm_recording *recording, int fd)
{
	int64_t live_header = take_input(recording, fd);
	int error = live_header < 0 ? (int)live_header : 0;

	if (!live_header)
		error = branch_list__load(recording);
	if (error || recording->branch_list.bytes)
		return error;
	error = live_header ? perf_header__read_live(recording, live_header) :
			      perf_header__read(recording);
	error = error ?: capture__refuse_opts(recording);
	if (error)
		return error;
	if (!live_header && simpleperf__detect(recording))
		return simpleperf__translate(recording);
	perf_header__read_event_names(recording);
	return perf_header__read_build_ids(recording);
}

static int read_directory(struct cs_etm_recording *recording, const char *path, int directory)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	int fd;

	recording->directory = strdup(path);
	if (!recording->directory)
		return -ENOMEM;
	if (snapshot__detect(path))
		return capture__load_snapshot(recording);
	if (!faccessat(directory, "data.0", F_OK, 0))
		return recording__fail(recording, -ENOTSUP,
				       "it was recorded with --threads, which is not supported");
	/* The first is `perf record --kcore`'s name for it, and the second perf-with-kcore's. */
	fd = openat(directory, "data", flags);
	if (fd < 0 && errno == ENOENT)
		fd = openat(directory, "perf.data", flags);
	if (fd >= 0)
		return read_perf_data(recording, fd);
	if (errno != ENOENT)
		return -errno;
	return recording__fail(
		recording, -EISDIR,
		"it is a directory, but has neither perf's `data` nor a snapshot.ini");
}

/* The directory is the first @length bytes of @path. */
static bool has_kcore_dir(const char *path, size_t length)
{
	char kcore_dir[PATH_MAX];

	snprintf(kcore_dir, sizeof(kcore_dir), "%.*s/kcore_dir", (int)length, path);
	return !access(kcore_dir, F_OK);
}

/* People often name the file inside a --kcore directory. */
static int find_kcore_directory(struct cs_etm_recording *recording, const char *path)
{
	const char *name = basename(path), *directory = name == path ? "." : path;
	size_t length = name == path ? 1 : name - path - 1;

	if ((strcmp(name, "data") != 0 && strcmp(name, "perf.data") != 0) ||
	    !has_kcore_dir(directory, length))
		return 0;
	recording->directory = strndup(directory, length);
	return recording->directory ? 0 : -ENOMEM;
}

static int read_path(struct cs_etm_recording *recording, const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) :
				     fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	int error;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &status) || !S_ISDIR(status.st_mode)) {
		if (recording_opts__ask_for_raw(&recording->opts))
			return capture__load_raw(recording, fd);
		return read_perf_data(recording, fd) ?: find_kcore_directory(recording, path);
	}
	error = read_directory(recording, path, fd);
	close(fd);
	return error;
}

/* A file was last written when the recording ended, or later. A pipe does not tell. */
static uint64_t end_of_recording(const char *path)
{
	struct stat status;

	if (!path || (strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status)))
		return 0;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return 0;
	return status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec;
}

static int make_finder(struct cs_etm_recording *recording, const char *path)
{
	char kcore[PATH_MAX];
	struct cs_etm_finder_opts opts = {
		.size = sizeof(opts),
		.loader = recording->opts.loader,
		.symfs = recording->opts.symfs,
		.buildid_dir = recording->opts.buildid_dir,
		.vmlinux = recording->opts.vmlinux,
		.binaries = recording->opts.binaries,
		.kcore = recording->directory ? kcore : NULL,
		.release = cs_etm_recording__text(recording, CS_ETM_TEXT_OS_RELEASE),
		.hostname = cs_etm_recording__text(recording, CS_ETM_TEXT_HOSTNAME),
		.ended = end_of_recording(path),
	};

	snprintf(kcore, sizeof(kcore), "%s/kcore_dir/kcore", recording->directory ?: "");
	return cs_etm_finder__new(&opts, &recording->finder);
}

static int new_recording(const struct cs_etm_recording_opts *opts, struct cs_etm_recording **result)
{
	*result = calloc(1, sizeof(**result));
	return *result ? copy_opts(&(*result)->opts, sizeof((*result)->opts), opts) : -ENOMEM;
}

static uint64_t describe_search(const struct cs_etm_recording *recording)
{
	const struct cs_etm_recording_opts *opts = &recording->opts;
	const char *directory = recording->directory;
	uint64_t search = 0;

	if (opts->symfs && *opts->symfs)
		search |= CS_ETM_SEARCH_SYMFS;
	if (opts->vmlinux)
		search |= CS_ETM_SEARCH_VMLINUX;
	if (directory && has_kcore_dir(directory, strlen(directory)))
		search |= CS_ETM_SEARCH_KCORE;
	return search;
}

static int finish_opening(struct cs_etm_recording *recording, const char *path, int error)
{
	if (!recording)
		return error;
	error = error ?: make_finder(recording, path);
	recording->search = describe_search(recording);
	recording->opts = (struct cs_etm_recording_opts){};
	return recording__explain(recording, error);
}

int cs_etm_recording__open(const char *path, const struct cs_etm_recording_opts *opts,
			   struct cs_etm_recording **recording)
{
	int error = new_recording(opts, recording);

	if (!error)
		error = (*recording)->opts.read ? read_perf_data(*recording, -1) :
						  read_path(*recording, path);
	return finish_opening(*recording, path, error);
}

static int find_records(struct cs_etm_recording *recording, int fd, uint64_t offset, uint64_t size)
{
	const struct cs_etm_recording_opts *opts = &recording->opts;
	struct byte_range *bytes = &recording->records.bytes;
	struct stat status;
	int error;

	recording->records.ending = size == UINT64_MAX ? RECORDS_END_UNSTATED : RECORDS_WHOLE;
	if (opts->read) {
		error = spool__fill(recording, opts->read, opts->source, NULL, bytes);
		if (!error && dup2(bytes->fd, fd) < 0)
			return -errno;
		return error;
	}
	if (fstat(fd, &status))
		return -errno;
	size = min_u64(size, max_u64(status.st_size, offset) - offset);
	*bytes = (struct byte_range){ fd, offset, offset + size };
	return 0;
}

int cs_etm_recording__open_records(int fd, uint64_t offset, uint64_t size,
				   const struct cs_etm_recording_opts *opts,
				   struct cs_etm_recording **recording)
{
	int error = new_recording(opts, recording) ?: find_records(*recording, fd, offset, size);

	return finish_opening(*recording, NULL, error);
}

void cs_etm_recording__close(struct cs_etm_recording *recording)
{
	if (!recording)
		return;
	cs_etm_finder__delete(recording->finder);
	capture__delete(recording->capture);
	array_for_each(fd, &recording->fds)
		close(*fd);
	array_for_each(event, &recording->events)
		free(*event);
	array_for_each(build_id, &recording->build_ids)
		free(build_id->path);
	array_for_each(record, &recording->added_records)
		free((void *)record->bytes);
	array_for_each(warning, &recording->warnings)
		free(*warning);
	for (size_t i = 0; i < ARRAY_SIZE(recording->features); i++)
		free(recording->features[i].bytes);
	islands__free(&recording->islands);
	array__free(&recording->pipe.bytes);
	array__free(&recording->fds);
	array__free(&recording->events);
	array__free(&recording->build_ids);
	key_map__free(&recording->build_id_by_path, NULL);
	array__free(&recording->added_records);
	array__free(&recording->warnings);
	map__free(&recording->events_by_id);
	free(recording->branch_list.bytes);
	free(recording->directory);
	free(recording);
}

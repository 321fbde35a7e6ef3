/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file that appears under its name only when it is whole. Standard output, devices and FIFOs
 * are written in place. Each function reports its own failure, unless a pipe's reader has left,
 * and returns a negative errno. One output may be open at a time.
 */
#ifndef CS_ETM_TOOL_OUTPUT_H
#define CS_ETM_TOOL_OUTPUT_H

#include <pthread.h>
#include <stdio.h>

#include "cs-etm-tool/options.h"

enum output_flag {
	OUTPUT_PRIVATE = 1 << 0, /* only its owner may read it, as with perf.data */
};

/* A write that goes on while the caller does. */
struct pending_write {
	const void *bytes;
	size_t size;
	int error;
	bool has_thread;
	pthread_t thread;
};

/* A zeroed one is closed. An open one must not move. Write to @file or to @fd, not both. */
struct output {
	FILE *file;
	int fd;
	const char *name; /* for messages */
	char *final_path; /* NULL if it is written in place */
	unsigned int flags;
	int error; /* the first failure, which has been reported */
	bool one_thread;
	struct pending_write pending;
};

/* Opens @path, or standard output for "-". Refuses an input that @options names, and any ELF file. */
int output__open(struct output *output, const char *path, const struct options *options,
		 unsigned int flags);

/* Writes all of @bytes to @fd. */
int output__write(struct output *output, const void *bytes, size_t size);

/*
 * The same, but on another thread unless -j1 was given. @bytes must stay as they are until the next
 * write or output__wait(), which is also when a failure shows.
 */
int output__start_write(struct output *output, const void *bytes, size_t size);
int output__wait(struct output *output);

/* Fails if a write has. It costs nothing, so call it often, to stop early. */
int output__check(const struct output *output);

/* Reports that writing failed with @error, a negative errno, unless a failure is known already. */
int output__fail(struct output *output, int error);

/*
 * Closes @output. If @error is 0 and every write went well the file gets its name; otherwise it
 * is removed. Returns @error, or else its own.
 */
int output__close(struct output *output, int error);

#endif

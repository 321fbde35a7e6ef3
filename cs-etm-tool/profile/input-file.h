/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a counts file from a recording, without taking a byte out of a pipe. */
#ifndef CS_ETM_TOOL_INPUT_FILE_H
#define CS_ETM_TOOL_INPUT_FILE_H

#include "cs-etm-tool/decoding.h"

struct input_file {
	const char *path; /* "-" for standard input */
	const char *name; /* for messages */
	int fd;		  /* -1 if it cannot be opened */
	bool is_counts;
};

typedef ARRAY(uint8_t) byte_array;

/* What cannot be read passes for a recording, whose reader will say what is wrong. */
void input_file__open(struct input_file *file, const char *path);
void input_file__close(struct input_file *file);

/* Appends all of @file to @bytes. Returns 0 or a negative errno. */
int input_file__read(const struct input_file *file, byte_array *bytes);

/* As decoding__open(). */
int input_file__open_recording(const struct input_file *file, struct decoding *decoding,
			       const struct options *options);

#endif

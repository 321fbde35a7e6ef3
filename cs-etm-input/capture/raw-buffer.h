/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a raw buffer, oldest first. A position counts from there, and an offset in the file. */
#ifndef CS_ETM_INPUT_CAPTURE_RAW_BUFFER_H
#define CS_ETM_INPUT_CAPTURE_RAW_BUFFER_H

#include <sys/types.h>

#include "cs-etm-input/recording.h"

struct raw_buffer {
	struct cs_etm_recording *recording;
	int fd;
	uint64_t size;
	uint64_t wrap;	     /* the offset of the oldest byte */
	uint64_t first, end; /* around all but the zeros of memory that trace never reached */
};

static inline uint64_t raw_buffer__offset(const struct raw_buffer *buffer, uint64_t position)
{
	return (buffer->wrap + position) % buffer->size;
}

/* Reads up to @size bytes. Returns how many, or an error that is worded in the recording. */
ssize_t raw_buffer__read(const struct raw_buffer *buffer, uint64_t position, uint8_t *bytes,
			 size_t size);

/* Sets @first and @end. */
int raw_buffer__find_ends(struct raw_buffer *buffer);

#endif

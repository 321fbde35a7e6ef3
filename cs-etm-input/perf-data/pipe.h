/* SPDX-License-Identifier: GPL-2.0 */
/* A window that slides over a pipe, for reading a recording as it arrives. */
#ifndef CS_ETM_INPUT_PERF_DATA_PIPE_H
#define CS_ETM_INPUT_PERF_DATA_PIPE_H

#include <cs-etm/recording.h>

#include "cs-etm-base/array.h"

/* Set the first two, and zero the rest. */
struct pipe_window {
	cs_etm_read_fn read;
	void *source;
	ARRAY(uint8_t) bytes;
	uint64_t start; /* the offset of @bytes in the pipe */
	bool ended;
};

/*
 * Waits for the @size bytes at @offset, and lets go of all before them. Returns how many of them
 * there are, which is fewer only at the end; or a negative errno.
 */
int64_t pipe_window__reach(struct pipe_window *pipe, uint64_t offset, uint64_t size);

/* Valid until the window next moves. */
static inline const uint8_t *pipe_window__at(const struct pipe_window *pipe, uint64_t offset)
{
	return pipe->bytes.items + (offset - pipe->start);
}

/*
 * Looks ahead for the end of a piped recording's header: the metadata of its trace. Returns that
 * offset; 0 if this is anything else, and so cannot be decoded as it arrives; or a negative errno.
 */
int64_t pipe_window__find_header(struct pipe_window *pipe);

/* A cs_etm_read_fn that empties the window @context, and then reads on. */
int64_t pipe_window__read(void *context, void *buffer, size_t size);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/raw-buffer.h"

#include "cs-etm-input/perf-data/spool.h"

#define STEP 16384

ssize_t raw_buffer__read(const struct raw_buffer *buffer, uint64_t position, uint8_t *bytes,
			 size_t size)
{
	uint64_t offset, older;
	int err;

	if (position >= buffer->size)
		return 0;
	size = min_u64(size, buffer->size - position);
	offset = raw_buffer__offset(buffer, position);
	older = min_u64(size, buffer->size - offset);
	err = spool__read(buffer->recording, buffer->fd, bytes, older, offset);
	err = err ?: spool__read(buffer->recording, buffer->fd, bytes + older, size - older, 0);
	return err ?: (ssize_t)size;
}

/* Counts the zeros at the start of @size bytes at @position, or with @backwards at their end. */
static ssize_t count_zeros(const struct raw_buffer *buffer, uint64_t position, size_t size,
			   bool backwards)
{
	uint8_t bytes[STEP];
	ssize_t got = raw_buffer__read(buffer, position, bytes, size), zeros = 0;

	while (zeros < got && !bytes[backwards ? got - 1 - zeros : zeros])
		zeros++;
	return got < 0 ? got : zeros;
}

int raw_buffer__find_ends(struct raw_buffer *buffer)
{
	ssize_t zeros = STEP;

	for (buffer->first = 0; zeros == STEP; buffer->first += zeros) {
		zeros = count_zeros(buffer, buffer->first, STEP, false);
		if (zeros < 0)
			return (int)zeros;
	}
	zeros = STEP;
	for (buffer->end = buffer->size; zeros == STEP; buffer->end -= zeros) {
		size_t size = min_u64(buffer->end - buffer->first, STEP);

		zeros = count_zeros(buffer, buffer->end - size, size, true);
		if (zeros < 0)
			return (int)zeros;
	}
	return 0;
}

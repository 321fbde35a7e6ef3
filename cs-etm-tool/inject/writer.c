// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/inject/writer.h"

#include <unistd.h>

/* Large enough that system calls do not show. */
#define BUFFER_SIZE (64 << 10)

int writer__init(struct writer *writer, struct output *output)
{
	*writer = (struct writer){ .output = output, .buffer = malloc(BUFFER_SIZE) };
	return writer->buffer ? 0 : output__fail(output, -ENOMEM);
}

void writer__exit(struct writer *writer)
{
	free(writer->buffer);
	writer->buffer = NULL;
}

static void write_out(struct writer *writer, const void *bytes, size_t size)
{
	output__write(writer->output, bytes, size);
	writer->flushed += size;
}

void writer__flush(struct writer *writer)
{
	write_out(writer, writer->buffer, writer->used);
	writer->used = 0;
}

void writer__put(struct writer *writer, const void *bytes, size_t size)
{
	if (writer->used + size > BUFFER_SIZE)
		writer__flush(writer);
	if (size > BUFFER_SIZE) {
		write_out(writer, bytes, size);
	} else if (size) {
		memcpy(writer->buffer + writer->used, bytes, size);
		writer->used += size;
	}
}

void writer__put_u32(struct writer *writer, uint32_t value)
{
	writer__put(writer, &value, sizeof(value));
}

void writer__put_u64(struct writer *writer, uint64_t value)
{
	writer__put(writer, &value, sizeof(value));
}

void writer__put_padded(struct writer *writer, const void *bytes, size_t size, size_t padded_size)
{
	writer__put(writer, bytes, size);
	for (; size < padded_size; size++)
		writer__put(writer, "", 1);
}

void writer__patch(struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	ssize_t written;

	writer__flush(writer);
	if (writer__error(writer))
		return;
	written = pwrite(writer->output->fd, bytes, size, (off_t)offset);
	if (written != (ssize_t)size)
		output__fail(writer->output, written < 0 ? -errno : -EIO);
}

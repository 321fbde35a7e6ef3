// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/inject/writer.h"

#include <unistd.h>

int writer__init(struct writer *writer, struct output *output)
{
	*writer = (struct writer){
		.output = output,
		.buffer = malloc(WRITER_BATCH + CS_ETM_MAX_RECORD_SIZE),
		.spare = malloc(WRITER_BATCH + CS_ETM_MAX_RECORD_SIZE),
	};
	return writer->buffer && writer->spare ? 0 : output__fail(output, -ENOMEM);
}

void writer__exit(struct writer *writer)
{
	if (writer->output)
		output__wait(writer->output);
	free(writer->buffer);
	free(writer->spare);
	writer->buffer = writer->spare = NULL;
}

void writer__flush(struct writer *writer)
{
	uint8_t *full = writer->buffer;

	output__start_write(writer->output, full, writer->used);
	writer->buffer = writer->spare;
	writer->spare = full;
	writer->flushed += writer->used;
	writer->used = 0;
}

void writer__put(struct writer *writer, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		/* A flush at any other length would misalign the records that follow. */
		part = min_u64(size - done, WRITER_BATCH - writer->used);
		memcpy(writer__room(writer), (const uint8_t *)bytes + done, part);
		writer__commit(writer, part);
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
	if (output__wait(writer->output))
		return;
	written = pwrite(writer->output->fd, bytes, size, (off_t)offset);
	if (written != (ssize_t)size)
		output__fail(writer->output, written < 0 ? -errno : -EIO);
}

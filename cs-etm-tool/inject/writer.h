/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A buffer in front of an output. Failures are reported by the output and remembered there, so check
 * writer__error() when it suits.
 */
#ifndef CS_ETM_TOOL_INJECT_WRITER_H
#define CS_ETM_TOOL_INJECT_WRITER_H

#include "cs-etm-base/perf-format.h"
#include "cs-etm-tool/output.h"

struct writer {
	struct output *output;
	uint8_t *buffer;
	size_t used;
	uint64_t flushed;
};

int writer__init(struct writer *writer, struct output *output);
void writer__exit(struct writer *writer);

void writer__flush(struct writer *writer);

void writer__put(struct writer *writer, const void *bytes, size_t size);
void writer__put_u32(struct writer *writer, uint32_t value);
void writer__put_u64(struct writer *writer, uint64_t value);

/* Puts @size bytes, then zeros up to @padded_size. */
void writer__put_padded(struct writer *writer, const void *bytes, size_t size, size_t padded_size);

/* Replaces bytes that were put earlier. Not for pipes. */
void writer__patch(struct writer *writer, uint64_t offset, const void *bytes, size_t size);

static inline uint64_t writer__offset(const struct writer *writer)
{
	return writer->flushed + writer->used;
}

static inline int writer__error(const struct writer *writer)
{
	return writer->output->error;
}

#endif

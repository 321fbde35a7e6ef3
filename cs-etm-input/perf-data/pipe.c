// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/perf-data/pipe.h"

#include "cs-etm-base/perf-sample.h"

#define READ_SIZE (256 << 10)
#define MAX_HEADER_SIZE (64 << 20)

#define HEADER_SIZE sizeof(struct perf_event_header)

int64_t pipe_window__reach(struct pipe_window *pipe, uint64_t offset, uint64_t size)
{
	size_t spent = offset - pipe->start;

	if (likely(size <= pipe->bytes.nr - spent))
		return (int64_t)size;
	if (spent) {
		pipe->bytes.nr -= spent;
		memmove(pipe->bytes.items, pipe->bytes.items + spent, pipe->bytes.nr);
		pipe->start = offset;
	}
	/* The window grows only as bytes come, so a damaged size costs nothing. */
	while (pipe->bytes.nr < size && !pipe->ended) {
		int64_t got;

		if (array__reserve(&pipe->bytes, READ_SIZE))
			return -ENOMEM;
		got = pipe->read(pipe->source, pipe->bytes.items + pipe->bytes.nr, READ_SIZE);
		if (got < 0)
			return got;
		pipe->bytes.nr += got;
		pipe->ended = !got;
	}
	return (int64_t)min_u64(size, pipe->bytes.nr);
}

/* Sampled branch stacks may be wanted in place of trace, and that is known only at the end. */
static bool has_branch_stacks(const uint8_t *record)
{
	const size_t type_at = HEADER_SIZE + offsetof(struct perf_event_attr, sample_type);

	return load_le32(record) == PERF_RECORD_HEADER_ATTR &&
	       perf_record_size(record) >= type_at + sizeof(uint64_t) &&
	       (load_le64(record + type_at) & PERF_SAMPLE_BRANCH_STACK);
}

/* 1 if the pipe has its first @size bytes, 0 if it ends before, or a negative errno. */
static int pipe_window__has(struct pipe_window *pipe, uint64_t size)
{
	int64_t got = pipe_window__reach(pipe, 0, size);

	return got < 0 ? (int)got : (uint64_t)got == size;
}

int64_t pipe_window__find_header(struct pipe_window *pipe)
{
	uint64_t at = PERF_PIPE_HEADER_SIZE;
	int has = pipe_window__has(pipe, at);

	if (has <= 0 || memcmp(pipe->bytes.items, PERF_MAGIC, PERF_MAGIC_SIZE) != 0 ||
	    load_le64(pipe->bytes.items + PERF_MAGIC_SIZE) != PERF_PIPE_HEADER_SIZE)
		return has < 0 ? has : 0;
	while (at < MAX_HEADER_SIZE) {
		const uint8_t *record;

		has = pipe_window__has(pipe, at + HEADER_SIZE);
		if (has > 0)
			has = pipe_window__has(pipe, at + perf_record_size(pipe->bytes.items + at));
		if (has <= 0)
			return has;
		record = pipe->bytes.items + at;
		if (perf_record_size(record) < HEADER_SIZE || has_branch_stacks(record) ||
		    load_le32(record) < PERF_RECORD_HEADER_ATTR ||
		    load_le32(record) == PERF_RECORD_AUXTRACE ||
		    load_le32(record) == PERF_RECORD_FINISHED_ROUND)
			return 0;
		at += perf_record_size(record) + record_payload_size(record);
		if (load_le32(record) == PERF_RECORD_AUXTRACE_INFO)
			return (int64_t)at;
	}
	return 0;
}

int64_t pipe_window__read(void *context, void *buffer, size_t size)
{
	struct pipe_window *pipe = context;

	if (!pipe->bytes.nr)
		return pipe->ended ? 0 : pipe->read(pipe->source, buffer, size);
	size = min_u64(size, pipe->bytes.nr);
	memcpy(buffer, pipe->bytes.items, size);
	pipe->bytes.nr -= size;
	memmove(pipe->bytes.items, pipe->bytes.items + size, pipe->bytes.nr);
	pipe->start += size;
	return (int64_t)size;
}

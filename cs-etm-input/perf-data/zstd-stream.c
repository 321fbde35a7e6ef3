// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/perf-data/zstd-stream.h"

#define RATIO_SLACK (64 << 20)

int zstd_stream__feed(struct zstd_stream *stream, const void *bytes, size_t size, zstd_sink_fn sink,
		      void *context)
{
	ZSTD_inBuffer input = { bytes, size, 0 };
	bool more = size;
	int result = 0;

	stream->zstd = stream->zstd ?: ZSTD_createDStream();
	stream->piece = stream->piece ?: malloc(ZSTD_PIECE_SIZE);
	if (!stream->zstd || !stream->piece)
		return -ENOMEM;
	while (more && !result && !stream->damage) {
		ZSTD_outBuffer output = { stream->piece, ZSTD_PIECE_SIZE, 0 };
		size_t status = ZSTD_decompressStream(stream->zstd, &output, &input);

		if (ZSTD_isError(status)) {
			stream->damage = ZSTD_getErrorName(status);
			break;
		}
		stream->in_frame = status;
		stream->unpacked_size += output.pos;
		if (stream->unpacked_size > RATIO_SLACK + stream->max_ratio * stream->packed_size)
			return recording__fail(
				stream->recording, -E2BIG,
				"its %s unpack to over %u times their size, the limit",
				stream->contents, stream->max_ratio);
		more = input.pos < input.size || (status && output.pos == output.size);
		result = sink(context, stream->piece, output.pos);
	}
	return result;
}

void zstd_stream__restart(struct zstd_stream *stream)
{
	if (stream->zstd)
		ZSTD_initDStream(stream->zstd);
	stream->damage = NULL;
	stream->in_frame = false;
}

void zstd_stream__exit(struct zstd_stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	free(stream->piece);
}

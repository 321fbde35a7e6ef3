/* SPDX-License-Identifier: GPL-2.0 */
/* Unpacks zstd piece by piece, for every part of a recording that can be compressed. */
#ifndef CS_ETM_INPUT_PERF_DATA_ZSTD_STREAM_H
#define CS_ETM_INPUT_PERF_DATA_ZSTD_STREAM_H

#include <zstd.h>

#include "cs-etm-input/recording.h"

#define ZSTD_PIECE_SIZE (128 << 10)

/* Takes at most ZSTD_PIECE_SIZE bytes. Any value but 0 stops the unpacking, and is returned. */
typedef int (*zstd_sink_fn)(void *context, const uint8_t *bytes, size_t size);

/* Set the first four, and zero the rest. */
struct zstd_stream {
	struct cs_etm_recording *recording;
	const char *contents; /* for a message, in the plural */
	/* Input that unpacks to far more than this many times its size was made to exhaust us. */
	unsigned int max_ratio;
	uint64_t packed_size;

	uint64_t unpacked_size;
	const char *damage; /* what zstd said of it; nothing is unpacked after that */
	bool in_frame;	    /* the input so far stops in the middle of one */
	ZSTD_DStream *zstd;
	uint8_t *piece;
};

/* Gives @sink what @bytes unpack to. Damage is no error: see @damage. */
int zstd_stream__feed(struct zstd_stream *stream, const void *bytes, size_t size, zstd_sink_fn sink,
		      void *context);

/* Expects a new frame next, whatever came before. */
void zstd_stream__restart(struct zstd_stream *stream);
void zstd_stream__exit(struct zstd_stream *stream);

#endif

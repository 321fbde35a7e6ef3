// SPDX-License-Identifier: GPL-2.0
/* `perf record -z`. A record may begin in one compressed record and end in a later one. */
#include "cs-etm-input/perf-data/unpacker.h"

#include "cs-etm-input/perf-data/zstd-stream.h"

#define MAX_RATIO 200 /* real records shrink about tenfold */

#define HEADER_SIZE sizeof(struct perf_event_header)

struct unpacker {
	struct zstd_stream stream;
	cs_etm_record_fn visit;
	void *context;
	uint64_t before_this; /* bytes unpacked before the compressed record at hand */
	size_t held;
	_Alignas(uint64_t) uint8_t buffer[UINT16_MAX + 1 + ZSTD_PIECE_SIZE];
	_Alignas(uint64_t) uint8_t scratch[UINT16_MAX + 1];
};

static int take_piece(void *context, const uint8_t *piece, size_t piece_size)
{
	struct unpacker *unpacker = context;
	size_t at = 0;
	int result = 0;

	memcpy(unpacker->buffer + unpacker->held, piece, piece_size);
	unpacker->held += piece_size;
	while (!result && unpacker->held - at >= HEADER_SIZE) {
		const uint8_t *bytes = unpacker->buffer + at;
		size_t size = record_size(bytes);
		struct cs_etm_record record;

		/* perf never compresses trace. */
		if (!size || load_le32(bytes) == PERF_RECORD_AUXTRACE) {
			unpacker->stream.damage = "one has a bad header";
			break;
		}
		if (size > unpacker->held - at)
			break;
		record = record_at(bytes, unpacker->scratch);
		record.unpacked_size = unpacker->stream.unpacked_size - unpacker->before_this;
		result = unpacker->visit(unpacker->context, &record);
		at += size;
	}
	unpacker->held -= at;
	memmove(unpacker->buffer, unpacker->buffer + at, unpacker->held);
	return result;
}

static int unpacker__unpack(struct unpacker *unpacker, const struct cs_etm_record *packed)
{
	const uint8_t *body = (const uint8_t *)packed->bytes + HEADER_SIZE;
	size_t size = packed->size - HEADER_SIZE;

	/* The second kind is padded, so it starts with its true length. */
	if (packed->type == PERF_RECORD_COMPRESSED2) {
		if (size < sizeof(uint64_t) || load_le64(body) > size - sizeof(uint64_t)) {
			unpacker->stream.damage = "one has a bad length";
			return 0;
		}
		size = load_le64(body);
		body += sizeof(uint64_t);
	}
	unpacker->stream.packed_size += size;
	unpacker->before_this = unpacker->stream.unpacked_size;
	return zstd_stream__feed(&unpacker->stream, body, size, take_piece, unpacker);
}

int unpacker__feed(struct unpacker **unpacker, struct cs_etm_recording *recording,
		   const struct cs_etm_record *packed, cs_etm_record_fn visit, void *context)
{
	int result;

	if (!*unpacker) {
		*unpacker = calloc(1, sizeof(**unpacker));
		if (!*unpacker)
			return -ENOMEM;
		(*unpacker)->stream = (struct zstd_stream){ recording, "compressed records",
							    .max_ratio = MAX_RATIO };
	}
	(*unpacker)->visit = visit;
	(*unpacker)->context = context;
	result = unpacker__unpack(*unpacker, packed);
	if ((*unpacker)->stream.damage)
		recording__warn(
			recording, true,
			"its compressed records are damaged (%s); the rest of them were skipped",
			(*unpacker)->stream.damage);
	return result;
}

bool unpacker__unfinished(const struct unpacker *unpacker)
{
	return unpacker && unpacker->held && !unpacker->stream.damage;
}

void unpacker__delete(struct unpacker *unpacker)
{
	if (unpacker)
		zstd_stream__exit(&unpacker->stream);
	free(unpacker);
}

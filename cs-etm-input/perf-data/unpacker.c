// SPDX-License-Identifier: GPL-2.0
/* `perf record -z`. A record may begin in one compressed record and end in a later one. */
#include "cs-etm-input/perf-data/unpacker.h"

#include <zstd.h>

/* Real records shrink about tenfold. Far beyond that, the file was made to exhaust memory. */
#define MAX_RATIO 200
#define RATIO_SLACK (64 << 20)

#define HEADER_SIZE sizeof(struct perf_event_header)

struct unpacker {
	ZSTD_DStream *stream;
	bool failed; /* there is no way back into the stream */
	uint64_t packed_bytes, unpacked_bytes;
	uint64_t before_this; /* bytes unpacked before the compressed record at hand */
	size_t held;
	_Alignas(uint64_t) uint8_t buffer[4 * (UINT16_MAX + 1)];
	_Alignas(uint64_t) uint8_t scratch[UINT16_MAX + 1];
};

static void unpacker__give_up(struct unpacker *unpacker, struct cs_etm_recording *recording,
			      const char *reason)
{
	unpacker->failed = true;
	recording__warn(recording, true,
			"its compressed records are damaged (%s); the rest of them were skipped",
			reason);
}

static int unpacker__drain(struct unpacker *unpacker, struct cs_etm_recording *recording,
			   cs_etm_record_fn visit, void *context)
{
	size_t at = 0;
	int result = 0;

	while (!result && unpacker->held - at >= HEADER_SIZE) {
		const uint8_t *bytes = unpacker->buffer + at;
		size_t size = record_size(bytes);
		struct cs_etm_record record;

		/* perf never compresses trace. */
		if (!size || load_le32(bytes) == PERF_RECORD_AUXTRACE) {
			unpacker__give_up(unpacker, recording, "one has a bad header");
			break;
		}
		if (size > unpacker->held - at)
			break;
		record = record_at(bytes, unpacker->scratch);
		record.unpacked_size = unpacker->unpacked_bytes - unpacker->before_this;
		result = visit(context, &record);
		at += size;
	}
	unpacker->held -= at;
	memmove(unpacker->buffer, unpacker->buffer + at, unpacker->held);
	return result;
}

/* False if @packed is too short for what it says that it holds. */
static bool find_input(const struct cs_etm_record *packed, ZSTD_inBuffer *input)
{
	const uint8_t *body = (const uint8_t *)packed->bytes + HEADER_SIZE;
	size_t size = packed->size - HEADER_SIZE;

	*input = (ZSTD_inBuffer){ body, size, 0 };
	if (packed->type == PERF_RECORD_COMPRESSED)
		return true;
	/* The second kind is padded, so it starts with its true length. */
	if (size < sizeof(uint64_t) || load_le64(body) > size - sizeof(uint64_t))
		return false;
	*input = (ZSTD_inBuffer){ body + sizeof(uint64_t), load_le64(body), 0 };
	return true;
}

static int unpacker__unpack(struct unpacker *unpacker, struct cs_etm_recording *recording,
			    ZSTD_inBuffer *input, cs_etm_record_fn visit, void *context)
{
	bool more = input->size;
	int result = 0;

	unpacker->packed_bytes += input->size;
	unpacker->before_this = unpacker->unpacked_bytes;
	while (more && !result && !unpacker->failed) {
		ZSTD_outBuffer output = { unpacker->buffer, sizeof(unpacker->buffer),
					  unpacker->held };
		size_t status = ZSTD_decompressStream(unpacker->stream, &output, input);

		if (ZSTD_isError(status)) {
			unpacker__give_up(unpacker, recording, ZSTD_getErrorName(status));
			break;
		}
		unpacker->unpacked_bytes += output.pos - unpacker->held;
		if (unpacker->unpacked_bytes > RATIO_SLACK + MAX_RATIO * unpacker->packed_bytes)
			return recording__fail(
				recording, -E2BIG,
				"its compressed records unpack to over %d times their size",
				MAX_RATIO);
		unpacker->held = output.pos;
		more = input->pos < input->size || output.pos == output.size;
		result = unpacker__drain(unpacker, recording, visit, context);
	}
	return result;
}

int unpacker__feed(struct unpacker **unpacker, struct cs_etm_recording *recording,
		   const struct cs_etm_record *packed, cs_etm_record_fn visit, void *context)
{
	ZSTD_inBuffer input;

	if (!*unpacker) {
		*unpacker = calloc(1, sizeof(**unpacker));
		if (*unpacker)
			(*unpacker)->stream = ZSTD_createDStream();
	}
	if (!*unpacker || !(*unpacker)->stream)
		return -ENOMEM;
	if (find_input(packed, &input))
		return unpacker__unpack(*unpacker, recording, &input, visit, context);
	unpacker__give_up(*unpacker, recording, "one has a bad length");
	return 0;
}

bool unpacker__unfinished(const struct unpacker *unpacker)
{
	return unpacker && unpacker->held && !unpacker->failed;
}

void unpacker__delete(struct unpacker *unpacker)
{
	if (unpacker)
		ZSTD_freeDStream(unpacker->stream);
	free(unpacker);
}

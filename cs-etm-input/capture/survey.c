// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/survey.h"

#include "cs-etm-decoder/async.h"

#define SYNC_MARK 0x80 /* after a sync point's zeros */
#define ETM4_TRACE_INFO 0x01
#define ETM3_I_SYNC 0x08
#define STM_SYNC_ONES 10 /* whole bytes of them */
/* Trace of another kind breaks ITM's rules in about one packet of five. */
#define ITM_PACKETS_PER_ERROR 32
/* A source that has shown what it is in this many bytes is no longer looked at. */
#define ENOUGH_BYTES (1u << 20)

struct survey *survey__new(enum cs_etm_framing framing)
{
	struct survey *survey = calloc(1, sizeof(*survey));

	if (survey) {
		survey->framing = framing;
		survey->port.framing =
			framing == CS_ETM_FRAMING_DSTREAM ? FRAMING_DSTREAM : FRAMING_PORT;
	}
	return survey;
}

void survey__delete(struct survey *survey)
{
	if (!survey)
		return;
	deframer__free(&survey->deframer);
	array__free(&survey->port_frames);
	free(survey);
}

static void watch_for_syncs(struct source_survey *source, uint8_t byte, uint64_t position)
{
	uint32_t zeros = source->zeros;

	if (source->zeros_before_mark >= ETM4_ASYNC_SIZE - 1)
		source->etm4_starts += byte == ETM4_TRACE_INFO;
	if (source->zeros_before_mark >= ETM3_ASYNC_SIZE - 1)
		source->etm3_starts += byte == ETM3_I_SYNC;
	source->zeros_before_mark = byte == SYNC_MARK ? zeros : 0;
	if (byte == SYNC_MARK && zeros >= ETM3_ASYNC_SIZE - 1) {
		if (!source->etm3_syncs && !source->etm4_syncs)
			source->first_sync_at = position;
		*(zeros >= ETM4_ASYNC_SIZE - 1 ? &source->etm4_syncs : &source->etm3_syncs) += 1;
	}
	source->zeros = byte ? 0 : min_u64(zeros + 1, ETM4_ASYNC_SIZE);

	/* STM's is 21 nibbles of ones and one of zeros, with the low nibble first. */
	source->stm_syncs +=
		source->ones >= STM_SYNC_ONES && (byte == 0x0f || byte == 0xf0 || !byte);
	source->ones = byte == 0xff ? min_u64(source->ones + 1, STM_SYNC_ONES) : 0;
}

/* Notes what must follow @header. False if ITM has no such packet. */
static bool take_itm_header(struct source_survey *source, uint8_t header)
{
	unsigned int hardware_source = header >> 3;

	if (header & 3) {
		source->itm_payload = 1 << ((header & 3) - 1);
		return !(header & 4) || hardware_source <= 2 ||
		       (hardware_source >= 8 && hardware_source <= 23);
	}
	/* Timestamps, local and global, that take more bytes. */
	source->itm_continued = (header & 0xcf) == 0xc0 || (header & 0xdf) == 0x94;
	/* Short timestamps and overflow, the choice of a page of ports, and a sync's end. */
	return source->itm_continued || !(header & 0x87) || header == SYNC_MARK;
}

static void parse_as_itm(struct source_survey *source, uint8_t byte)
{
	if (source->itm_payload) {
		source->itm_payload--;
	} else if (source->itm_continued) {
		source->itm_continued = byte & 0x80;
	} else if (byte) {
		source->itm_packets++;
		source->itm_errors += !take_itm_header(source, byte);
	}
}

static void source_survey__add(struct source_survey *source, const uint8_t *bytes, size_t size,
			       uint64_t position)
{
	bool settled = source->bytes > ENOUGH_BYTES &&
		       (source->etm4_starts || source->etm3_starts || source->stm_syncs);

	source->bytes += size;
	for (size_t i = 0; i < size && !settled; i++) {
		watch_for_syncs(source, bytes[i], position);
		parse_as_itm(source, bytes[i]);
	}
}

static int survey__add_frames(struct survey *survey, const uint8_t *frames, size_t size,
			      uint64_t position)
{
	for (size_t done = 0, used; done < size; done += used)
		if (deframer__split(&survey->deframer, frames + done, size - done, &used) < 0)
			return -ENOMEM;
	for (int id = 0; id <= LAST_TRACE_ID; id++) {
		byte_array *stream = &survey->deframer.streams[id];

		if (id != NULL_TRACE_ID)
			source_survey__add(&survey->sources[id], stream->items, stream->nr,
					   position);
		stream->nr = 0;
	}
	return 0;
}

int survey__add(struct survey *survey, const uint8_t *bytes, size_t size, uint64_t position)
{
	byte_array *frames = &survey->port_frames;
	uint64_t skipped = 0;

	switch (survey->framing) {
	case CS_ETM_FRAMING_NONE:
		source_survey__add(&survey->sources[UNFRAMED_ID], bytes, size, position);
		return 0;
	case CS_ETM_FRAMING_MEMORY:
		return survey__add_frames(survey, bytes, size, position);
	default:
		frames->nr = 0;
		return port__find_frames(&survey->port, bytes, size, frames, &skipped) ?:
			       survey__add_frames(survey, frames->items, frames->nr, position);
	}
}

enum source_kind source_survey__kind(const struct source_survey *source)
{
	uint32_t syncs = source->etm4_syncs + source->etm3_syncs;
	uint32_t starts = max_u64(source->etm4_starts, source->etm3_starts);

	/* ITM's sync is ETMv3's too, and the data of either software source can look like any. */
	if (!source->bytes)
		return SOURCE_UNKNOWN;
	if (starts && starts >= syncs / 4)
		return source->etm4_starts >= source->etm3_starts ? SOURCE_ETM4 : SOURCE_ETM3;
	if (source->stm_syncs ||
	    (uint64_t)source->itm_errors * ITM_PACKETS_PER_ERROR <= source->itm_packets)
		return SOURCE_SOFTWARE;
	if (!syncs)
		return SOURCE_UNKNOWN;
	return source->etm4_syncs >= source->etm3_syncs ? SOURCE_ETM4 : SOURCE_ETM3;
}

uint64_t survey__score(const struct survey *survey)
{
	uint64_t score = 0;

	for (int id = 0; id < NR_TRACE_IDS; id++) {
		const struct source_survey *source = &survey->sources[id];
		enum source_kind kind = source_survey__kind(source);

		if (kind == SOURCE_ETM4)
			score += source->etm4_syncs + source->etm4_starts;
		else if (kind == SOURCE_ETM3)
			score += source->etm3_syncs + source->etm3_starts;
		else
			score += source->stm_syncs;
	}
	return score;
}

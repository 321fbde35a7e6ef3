// SPDX-License-Identifier: GPL-2.0
/* Walks the records of perf.data through a small window, stepping over their payloads. */
#include <inttypes.h>

#include "cs-etm-input/perf-data.h"

/* Reads start small, as the next payload may be near, and double while there is none. */
#define FIRST_READ 4096
#define WINDOW_SIZE (256 << 10)

#define HEADER_SIZE sizeof(struct perf_event_header)
#define AUXTRACE_SIZE 48

struct walk {
	struct cs_etm_recording *recording;
	cs_etm_record_fn visit;
	void *context;
	bool with_header;
	struct unpacker *unpacker;
	uint64_t at;	     /* the next record's offset */
	uint64_t start, end; /* the offsets that @window holds */
	size_t next_read;
	_Alignas(uint64_t) uint8_t window[WINDOW_SIZE];
	_Alignas(uint64_t) uint8_t scratch[UINT16_MAX + 1];
};

static uint64_t walk__left(const struct walk *walk)
{
	return walk->recording->data_end - walk->at;
}

static const uint8_t *walk__bytes(const struct walk *walk)
{
	return walk->window + (walk->at - walk->start);
}

/* Brings the next @size bytes, which must exist, into the window. */
static int walk__need(struct walk *walk, size_t size)
{
	if (likely(walk->at + size <= walk->end))
		return 0;
	walk->next_read =
		walk->at > walk->end ? FIRST_READ : min_u64(2 * walk->next_read, WINDOW_SIZE);
	size = min_u64(max_u64(size, walk->next_read), walk__left(walk));
	walk->start = walk->at;
	walk->end = walk->at + size;
	return perf_file__read(walk->recording, walk->window, size, walk->at);
}

/* Only these two headers are always the same 8 bytes, and so can be told from other data. */
static bool is_landmark(const uint8_t *bytes)
{
	uint64_t word = load_le64(bytes);

	return word == perf_record_header(PERF_RECORD_FINISHED_ROUND, 0, HEADER_SIZE) ||
	       word == perf_record_header(PERF_RECORD_AUXTRACE, 0, AUXTRACE_SIZE);
}

static int walk__skip_damage(struct walk *walk)
{
	uint64_t damage = walk->at;

	for (walk->at++; walk__left(walk) >= HEADER_SIZE; walk->at++) {
		int error = walk__need(walk, HEADER_SIZE);

		if (error)
			return error;
		if (is_landmark(walk__bytes(walk)))
			break;
	}
	if (walk__left(walk) < HEADER_SIZE)
		walk->at = walk->recording->data_end;
	recording__warn(walk->recording, true,
			"the record at offset %" PRIu64 " is damaged; %" PRIu64
			" bytes were skipped",
			damage, walk->at - damage);
	return 0;
}

/* Whether it can be the file, and not the record at hand, that is too short. Warns if so. */
static bool walk__is_cut(struct walk *walk)
{
	if (walk->recording->format != CS_ETM_FORMAT_PERF_PIPE)
		return walk->recording->cut_short;
	recording__warn(walk->recording, true, "it is cut short, in the middle of a record");
	return true;
}

static int walk__overrun(struct walk *walk)
{
	if (!walk__is_cut(walk))
		return walk__skip_damage(walk);
	walk->at = walk->recording->data_end;
	return 0;
}

/* The bytes that follow @record and belong to it. */
static uint64_t payload_size(const struct cs_etm_record *record)
{
	const uint8_t *body = (const uint8_t *)record->bytes + HEADER_SIZE;

	if (record->type == PERF_RECORD_AUXTRACE)
		return load_le64(body);
	if (record->type == PERF_RECORD_HEADER_TRACING_DATA && record->size >= HEADER_SIZE + 4)
		return align_to_8(load_le32(body));
	return 0;
}

static int walk__deliver(void *context, const struct cs_etm_record *record)
{
	struct walk *walk = context;

	switch (record->type) {
	case PERF_RECORD_HEADER_BUILD_ID:
		if (walk->recording->format != CS_ETM_FORMAT_PERF_PIPE)
			break;
		/* fallthrough */
	case PERF_RECORD_HEADER_ATTR:
	case PERF_RECORD_HEADER_EVENT_TYPE:
	case PERF_RECORD_HEADER_TRACING_DATA:
	case PERF_RECORD_HEADER_FEATURE:
		if (!walk->with_header)
			return 0;
		break;
	default:
		break;
	}
	return walk->visit(walk->context, record);
}

static int walk__take(struct walk *walk, struct cs_etm_record *record)
{
	uint64_t payload, room = walk__left(walk) - record->size;

	if (record->type == PERF_RECORD_AUXTRACE && record->size < AUXTRACE_SIZE)
		return walk__skip_damage(walk);
	payload = payload_size(record);
	if (payload > room && !walk__is_cut(walk))
		return walk__skip_damage(walk);

	walk->at += record->size;
	if (payload || record->type == PERF_RECORD_AUXTRACE) {
		record->aux_fd = walk->recording->fd;
		record->aux_offset = walk->at;
		record->aux_size = min_u64(payload, room);
		walk->at += record->aux_size;
	}
	if (record->type == PERF_RECORD_COMPRESSED || record->type == PERF_RECORD_COMPRESSED2)
		return unpacker__feed(&walk->unpacker, walk->recording, record, walk__deliver,
				      walk);
	return walk__deliver(walk, record);
}

static int walk__step(struct walk *walk)
{
	struct cs_etm_record record;
	size_t size;
	int error;

	if (walk__left(walk) < HEADER_SIZE)
		return walk__overrun(walk);
	error = walk__need(walk, HEADER_SIZE);
	if (error)
		return error;
	size = record_size(walk__bytes(walk));
	if (!size)
		return walk__skip_damage(walk);
	if (size > walk__left(walk))
		return walk__overrun(walk);
	error = walk__need(walk, size);
	if (error)
		return error;
	record = record_at(walk__bytes(walk), walk->scratch);
	return walk__take(walk, &record);
}

int perf_records__walk(struct cs_etm_recording *recording, bool with_header, cs_etm_record_fn visit,
		       void *context)
{
	struct walk *walk = malloc(sizeof(*walk));
	int result = 0;

	if (!walk)
		return -ENOMEM;
	memset(walk, 0, offsetof(struct walk, window));
	walk->recording = recording;
	walk->visit = visit;
	walk->context = context;
	walk->with_header = with_header;
	walk->at = recording->data_start;

	while (!result && walk__left(walk))
		result = walk__step(walk);
	if (!result && unpacker__unfinished(walk->unpacker) && !recording->cut_short)
		recording__warn(recording, true,
				"its compressed records stop in the middle of one");
	unpacker__delete(walk->unpacker);
	free(walk);
	return result;
}

int recording__walk_file(struct cs_etm_recording *recording, cs_etm_record_fn visit, void *context)
{
	return perf_records__walk(recording, false, visit, context);
}

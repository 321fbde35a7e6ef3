// SPDX-License-Identifier: GPL-2.0
/* The walk only goes forward, through a small window, and steps over the records' payloads. */
#include "cs-etm-input/perf-data/walker.h"

#include <inttypes.h>

#include "cs-etm-input/perf-data/spool.h"
#include "cs-etm-input/perf-data/unpacker.h"

/* Reads start small, as the next payload may be near, and double while there is none. */
#define FIRST_READ 4096
#define WINDOW_SIZE (256 << 10)

#define HEADER_SIZE sizeof(struct perf_event_header)
#define AUXTRACE_SIZE 48

struct walk {
	struct cs_etm_recording *recording;
	const struct record_range *records;
	cs_etm_record_fn visit;
	void *context;
	struct unpacker *unpacker;
	int error;	     /* from reading */
	uint64_t at;	     /* the next record's offset */
	uint64_t start, end; /* the offsets that @window holds */
	size_t next_read;
	_Alignas(uint64_t) uint8_t window[WINDOW_SIZE];
	_Alignas(uint64_t) uint8_t scratch[UINT16_MAX + 1];
};

static uint64_t walk__left(const struct walk *walk)
{
	return walk->records->bytes.end - walk->at;
}

/* The next @size bytes. NULL if the records end before them, or on an error. */
static const uint8_t *walk__peek(struct walk *walk, size_t size)
{
	if (likely(walk->at + size <= walk->end))
		return walk->window + (walk->at - walk->start);
	if (size > walk__left(walk))
		return NULL;
	walk->next_read =
		walk->at > walk->end ? FIRST_READ : min_u64(2 * walk->next_read, WINDOW_SIZE);
	size = min_u64(max_u64(size, walk->next_read), walk__left(walk));
	walk->start = walk->at;
	walk->end = walk->at + size;
	walk->error =
		spool__read(walk->recording, walk->records->bytes.fd, walk->window, size, walk->at);
	return walk->error ? NULL : walk->window;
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
	const uint8_t *bytes;

	do {
		walk->at++;
		bytes = walk__peek(walk, HEADER_SIZE);
	} while (bytes && !is_landmark(bytes));
	if (!bytes)
		walk->at += walk__left(walk);
	recording__warn(walk->recording, true,
			"the record at offset %" PRIu64 " is damaged; %" PRIu64
			" bytes were skipped",
			damage, walk->at - damage);
	return walk->error;
}

/* Whether it can be the input, and not the record at hand, that is too short. Warns if so. */
static bool walk__is_cut(struct walk *walk)
{
	if (walk->records->ending == RECORDS_END_UNSTATED)
		recording__warn(walk->recording, true,
				"it is cut short, in the middle of a record");
	return walk->records->ending != RECORDS_WHOLE;
}

static int walk__overrun(struct walk *walk)
{
	if (walk->error)
		return walk->error;
	if (!walk__is_cut(walk))
		return walk__skip_damage(walk);
	walk->at += walk__left(walk);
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
		record->aux_fd = walk->records->bytes.fd;
		record->aux_offset = walk->at;
		record->aux_size = min_u64(payload, room);
		walk->at += record->aux_size;
	}
	if (record->type == PERF_RECORD_COMPRESSED || record->type == PERF_RECORD_COMPRESSED2)
		return unpacker__feed(&walk->unpacker, walk->recording, record, walk->visit,
				      walk->context);
	return walk->visit(walk->context, record);
}

static int walk__step(struct walk *walk)
{
	const uint8_t *bytes = walk__peek(walk, HEADER_SIZE);
	struct cs_etm_record record;

	if (bytes && !record_size(bytes))
		return walk__skip_damage(walk);
	if (bytes)
		bytes = walk__peek(walk, record_size(bytes));
	if (!bytes)
		return walk__overrun(walk);
	record = record_at(bytes, walk->scratch);
	return walk__take(walk, &record);
}

int walk_records(struct cs_etm_recording *recording, const struct record_range *records,
		 cs_etm_record_fn visit, void *context)
{
	struct walk *walk = malloc(sizeof(*walk));
	int result = 0;

	if (!walk)
		return -ENOMEM;
	memset(walk, 0, offsetof(struct walk, window));
	walk->recording = recording;
	walk->records = records;
	walk->visit = visit;
	walk->context = context;
	walk->at = records->bytes.start;

	while (!result && walk__peek(walk, 1))
		result = walk__step(walk);
	result = result ?: walk->error;
	if (!result && unpacker__unfinished(walk->unpacker) && records->ending != RECORDS_CUT)
		recording__warn(recording, true,
				"its compressed records stop in the middle of one");
	unpacker__delete(walk->unpacker);
	free(walk);
	return result;
}

struct data_visitor {
	bool piped;
	cs_etm_record_fn visit;
	void *context;
};

static int visit_data_record(void *context, const struct cs_etm_record *record)
{
	const struct data_visitor *visitor = context;

	switch (record->type) {
	case PERF_RECORD_HEADER_ATTR:
	case PERF_RECORD_HEADER_EVENT_TYPE:
	case PERF_RECORD_HEADER_TRACING_DATA:
	case PERF_RECORD_HEADER_FEATURE:
		return 0;
	case PERF_RECORD_HEADER_BUILD_ID:
		return visitor->piped ? 0 : visitor->visit(visitor->context, record);
	default:
		return visitor->visit(visitor->context, record);
	}
}

int walk_data_records(struct cs_etm_recording *recording, cs_etm_record_fn visit, void *context)
{
	struct data_visitor visitor = { recording->format == CS_ETM_FORMAT_PERF_PIPE, visit,
					context };

	return walk_records(recording, &recording->records, visit_data_record, &visitor);
}

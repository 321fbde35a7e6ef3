// SPDX-License-Identifier: GPL-2.0
/* The walk only goes forward, through a small window, and steps over a file's payloads. */
#include "cs-etm-input/perf-data/walker.h"

#include <inttypes.h>

#include "cs-etm-input/perf-data/spool.h"
#include "cs-etm-input/perf-data/unpacker.h"

/* Reads start small, as the next payload may be near, and double while there is none. */
#define FIRST_READ MAX_ISLAND_SIZE
#define WINDOW_SIZE (256 << 10)

#define HEADER_SIZE sizeof(struct perf_event_header)
#define AUXTRACE_SIZE 48

struct walk {
	struct cs_etm_recording *recording;
	const struct record_range *records;
	cs_etm_record_fn visit;
	void *context;
	struct unpacker *unpacker;
	struct islands *islands; /* or NULL */
	int error;		 /* from reading */
	uint64_t at;		 /* the next record's offset */
	uint64_t start, end;	 /* the offsets that @window holds */
	size_t next_read;
	_Alignas(uint64_t) uint8_t window[WINDOW_SIZE];
	_Alignas(uint64_t) uint8_t scratch[UINT16_MAX + 1];
};

/* How many of the next @size bytes there are. A pipe's are waited for. */
static uint64_t walk__count(struct walk *walk, uint64_t size)
{
	int64_t got;

	size = min_u64(size, walk->records->bytes.end - walk->at);
	if (!walk->records->pipe)
		return size;
	got = pipe_window__reach(walk->records->pipe, walk->at, size);
	if (got < 0)
		walk->error = spool__fail_to_read(walk->recording, (int)-got);
	return got < 0 ? 0 : got;
}

/* Moves the window on, to hold at least the next @size bytes, which there are. */
static int walk__fill(struct walk *walk, size_t size)
{
	walk->next_read =
		walk->at > walk->end ? FIRST_READ : min_u64(2 * walk->next_read, WINDOW_SIZE);
	walk->start = walk->end = walk->at;
	if (walk->islands)
		walk->end += islands__recall(walk->islands, walk->at, walk->window);
	if (walk->at + size <= walk->end)
		return 0;
	size = walk__count(walk, max_u64(size, walk->next_read));
	walk->end = walk->at + size;
	return spool__read(walk->recording, walk->records->bytes.fd, walk->window, size, walk->at);
}

/* The next @size bytes. NULL if the records end before them, or on an error. */
static inline const uint8_t *walk__peek(struct walk *walk, size_t size)
{
	if (likely(walk->at + size <= walk->end))
		return walk->window + (walk->at - walk->start);
	if (walk__count(walk, size) < size)
		return NULL;
	if (walk->records->pipe)
		return pipe_window__at(walk->records->pipe, walk->at);
	walk->error = walk__fill(walk, size);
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
	if (!bytes && !walk->error)
		walk->at += walk__count(walk, INT64_MAX);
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
	walk->at += walk__count(walk, INT64_MAX);
	return 0;
}

/* Steps over @record and its payload. False if that is too long to be true. */
static bool walk__pass(struct walk *walk, struct cs_etm_record *record)
{
	uint64_t payload = record_payload_size(record->bytes), whole;

	if (!payload && record->type != PERF_RECORD_AUXTRACE) {
		walk->at += record->size;
		return true;
	}
	/* A pipe's window is about to move. */
	record->bytes = memmove(walk->scratch, record->bytes, record->size);
	whole = walk__count(walk, record->size + min_u64(payload, INT64_MAX));
	if (walk->error || (whole - record->size < payload && !walk__is_cut(walk)))
		return false;
	record->aux_size = whole - record->size;
	record->aux_offset = walk->at + record->size;
	if (walk->records->pipe)
		record->aux_bytes = pipe_window__at(walk->records->pipe, record->aux_offset);
	else
		record->aux_fd = walk->records->bytes.fd;
	if (walk->islands && walk->at + whole > walk->end)
		islands__keep(walk->islands, walk->start, walk->window,
			      record->aux_offset - walk->start);
	walk->at += whole;
	return true;
}

static int walk__take(struct walk *walk, struct cs_etm_record *record)
{
	if ((record->type == PERF_RECORD_AUXTRACE && record->size < AUXTRACE_SIZE) ||
	    !walk__pass(walk, record))
		return walk->error ?: walk__skip_damage(walk);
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
	if (records == &recording->records && !records->pipe)
		walk->islands = &recording->islands;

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
	bool has_build_ids;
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
		return visitor->has_build_ids ? 0 : visitor->visit(visitor->context, record);
	default:
		return visitor->visit(visitor->context, record);
	}
}

int walk_data_records(struct cs_etm_recording *recording, cs_etm_record_fn visit, void *context)
{
	/* A live pipe's header has been read, so it has not taken the build IDs that come later. */
	struct data_visitor visitor = { recording->format == CS_ETM_FORMAT_PERF_PIPE &&
						!recording->records.pipe,
					visit, context };

	return walk_records(recording, &recording->records, visit_data_record, &visitor);
}

// SPDX-License-Identifier: GPL-2.0
/* The perf.data reader, on files whose records are numbered so that none can go astray. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>
#include <cs-etm/recording.h>
#include <zstd.h>

#include "cs-etm-base/perf-format.h"

#define NUMBERED PERF_RECORD_THROTTLE
#define WORD sizeof(uint64_t)

struct fixture {
	FILE *file;
	uint64_t written; /* numbered records */
	struct cs_etm_recording *recording;
	uint64_t seen, skipped, next;
	struct cs_etm_record aux;
};

static int set_up(void **state)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));

	fixture->file = fdopen(memfd_create("perf.data", 0), "w+");
	*state = fixture;
	return !fixture->file;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	cs_etm_recording__close(fixture->recording);
	fclose(fixture->file);
	free(fixture);
	return 0;
}

static void put(FILE *file, uint64_t word)
{
	fwrite(&word, sizeof(word), 1, file);
}

static void put_event(FILE *file, uint64_t fields, uint32_t attr_size, uint64_t id)
{
	union {
		struct perf_event_attr attr;
		uint8_t bytes[256];
	} event = {};

	event.attr = (struct perf_event_attr){ .size = attr_size,
					       .sample_type = fields,
					       .sample_id_all = 1 };
	put(file, perf_record_header(PERF_RECORD_HEADER_ATTR, 0, 2 * WORD + attr_size));
	fwrite(event.bytes, attr_size, 1, file);
	put(file, id);
}

static void start_pipe(FILE *file, uint64_t fields)
{
	fputs(PERF_MAGIC, file);
	put(file, PERF_PIPE_HEADER_SIZE);
	put_event(file, fields, PERF_ATTR_SIZE_VER0, 11);
}

static void put_numbered(struct fixture *fixture, FILE *file, size_t words)
{
	put(file, perf_record_header(NUMBERED, 0, (1 + words) * WORD));
	while (words--)
		put(file, fixture->written);
	fixture->written++;
}

static void put_aux(FILE *file, uint64_t size)
{
	put(file, perf_record_header(PERF_RECORD_AUXTRACE, 0, 6 * WORD));
	for (int i = 0; i < 5; i++)
		put(file, i ? 0 : size);
	fseeko(file, (off_t)size, SEEK_CUR);
}

static int check_record(void *context, const struct cs_etm_record *record)
{
	struct fixture *fixture = context;
	const uint64_t *words = record->bytes;

	assert_int_equal((uintptr_t)words % WORD, 0);
	if (record->type == PERF_RECORD_AUXTRACE)
		fixture->aux = *record;
	if (record->type != NUMBERED)
		return 0;
	assert_true(words[1] >= fixture->next);
	assert_int_equal(words[record->size / WORD - 1], words[1]);
	fixture->skipped += words[1] - fixture->next;
	fixture->next = words[1] + 1;
	fixture->seen++;
	return 0;
}

static int read_back(struct fixture *fixture)
{
	char path[64];

	fflush(fixture->file);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(fixture->file));
	cs_etm_recording__close(fixture->recording);
	fixture->seen = fixture->skipped = fixture->next = 0;
	return cs_etm_recording__open(path, NULL, &fixture->recording) ?:
		       cs_etm_recording__records(fixture->recording, check_record, fixture);
}

static void assert_whole(struct fixture *fixture)
{
	assert_int_equal(read_back(fixture), 0);
	assert_int_equal(fixture->seen, fixture->written);
	assert_int_equal(fixture->skipped, 0);
	assert_null(cs_etm_recording__warning(fixture->recording, 0));
	assert_false(cs_etm_recording__damaged(fixture->recording));
}

static void assert_warned(struct fixture *fixture, const char *words)
{
	assert_int_equal(read_back(fixture), 0);
	assert_true(cs_etm_recording__damaged(fixture->recording));
	assert_non_null(strstr(cs_etm_recording__warning(fixture->recording, 0), words));
	assert_null(cs_etm_recording__warning(fixture->recording, 1));
}

static void records_of_any_size_and_alignment_come_whole(void **state)
{
	struct fixture *fixture = *state;

	start_pipe(fixture->file, 0);
	for (size_t i = 0; i < 3000; i++) {
		if (i % 500 == 499)
			put_aux(fixture->file, i);
		put_numbered(fixture, fixture->file,
			     i % 97 ? 1 + i % 300 : PERF_MAX_RECORD_SIZE / WORD - 1);
	}
	assert_whole(fixture);
}

/* The first keeps copies of what lies between payloads, as far as they are small. */
static void a_second_walk_gives_the_same(void **state)
{
	struct fixture *fixture = *state;

	start_pipe(fixture->file, 0);
	for (size_t i = 0; i < 20000; i++) {
		put_aux(fixture->file, i * 7 % 3001);
		for (size_t left = i % 4; left; left--)
			put_numbered(fixture, fixture->file, 1 + i % 71);
	}
	put_numbered(fixture, fixture->file, 1);
	assert_whole(fixture);
	fixture->seen = fixture->next = 0;
	assert_int_equal(cs_etm_recording__records(fixture->recording, check_record, fixture), 0);
	assert_int_equal(fixture->seen, fixture->written);
	assert_int_equal(fixture->skipped, 0);
}

static void a_payload_may_pass_4_gib(void **state)
{
	struct fixture *fixture = *state;
	uint64_t size = (5ull << 30) + 8;

	start_pipe(fixture->file, 0);
	put_aux(fixture->file, size);
	put_numbered(fixture, fixture->file, 1);
	assert_whole(fixture);
	assert_int_equal(fixture->aux.aux_size, size);
	assert_int_equal(fixture->aux.aux_offset, ftello(fixture->file) - 2 * WORD - size);
}

static void a_cut_payload_gives_what_is_there(void **state)
{
	struct fixture *fixture = *state;

	start_pipe(fixture->file, 0);
	put_aux(fixture->file, 1000);
	fseeko(fixture->file, -900, SEEK_CUR);
	put(fixture->file, 0);
	assert_warned(fixture, "cut short");
	assert_int_equal(fixture->aux.aux_size, 108);
}

static void reading_resumes_at_the_round_after_damage(void **state)
{
	struct fixture *fixture = *state;

	start_pipe(fixture->file, 0);
	put_numbered(fixture, fixture->file, 1);
	fputs("garbage, and of an odd length", fixture->file);
	put_numbered(fixture, fixture->file, 1);
	put(fixture->file, perf_record_header(PERF_RECORD_FINISHED_ROUND, 0, WORD));
	put_numbered(fixture, fixture->file, 1);
	assert_warned(fixture, "45 bytes were skipped");
	assert_true(fixture->seen == 2 && fixture->skipped == 1);
}

/* One stream, flushed and cut into records at points that have nothing to do with its contents. */
static void put_compressed(FILE *file, ZSTD_CCtx *stream, uint32_t type, const char *bytes,
			   size_t size)
{
	ZSTD_inBuffer input = { bytes, size, 0 };

	for (size_t left = 1; left;) {
		char packed[1008] = {};
		ZSTD_outBuffer output = { packed, 1001, 0 };
		bool padded = type == PERF_RECORD_COMPRESSED2;

		left = ZSTD_compressStream2(stream, &output, &input, ZSTD_e_flush);
		size = padded ? align_to_8(output.pos) : output.pos;
		put(file, perf_record_header(type, 0, (1 + padded) * WORD + size));
		if (padded)
			put(file, output.pos);
		fwrite(packed, size, 1, file);
	}
}

static void put_numbered_compressed(struct fixture *fixture, uint32_t type)
{
	ZSTD_CCtx *stream = ZSTD_createCCtx();
	size_t size, part = 700001;
	char *bytes;
	FILE *plain = open_memstream(&bytes, &size);

	for (size_t i = 0; i < 5000; i++)
		put_numbered(fixture, plain, 1 + i % 200);
	fclose(plain);
	start_pipe(fixture->file, 0);
	for (size_t at = 0; at < size; at += part)
		put_compressed(fixture->file, stream, type, bytes + at, min_u64(part, size - at));
	ZSTD_freeCCtx(stream);
	free(bytes);
}

static void records_may_straddle_compressed_ones(void **state)
{
	put_numbered_compressed(*state, PERF_RECORD_COMPRESSED);
	assert_whole(*state);
}

static void padded_compressed_records_are_read_too(void **state)
{
	put_numbered_compressed(*state, PERF_RECORD_COMPRESSED2);
	assert_whole(*state);
}

static void a_damaged_stream_is_skipped(void **state)
{
	struct fixture *fixture = *state;

	start_pipe(fixture->file, 0);
	put(fixture->file, perf_record_header(PERF_RECORD_COMPRESSED, 0, 2 * WORD));
	put(fixture->file, 12345);
	put_numbered(fixture, fixture->file, 1);
	assert_warned(fixture, "compressed records are damaged");
	assert_int_equal(fixture->seen, 1);
}

static void a_compression_bomb_is_refused(void **state)
{
	static uint64_t records[0x20000];
	struct fixture *fixture = *state;
	ZSTD_CCtx *stream = ZSTD_createCCtx();

	for (size_t i = 0; i < ARRAY_SIZE(records); i += 0x1000)
		records[i] = perf_record_header(PERF_RECORD_SAMPLE, 0, 0x1000 * WORD);
	start_pipe(fixture->file, 0);
	for (int i = 0; i < 100; i++)
		put_compressed(fixture->file, stream, PERF_RECORD_COMPRESSED, (char *)records,
			       sizeof(records));
	ZSTD_freeCCtx(stream);
	assert_int_equal(read_back(fixture), -E2BIG);
}

static void records_are_matched_to_events_without_identifiers(void **state)
{
	const uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
	uint64_t sample[] = { perf_record_header(PERF_RECORD_SAMPLE, 0, 5 * WORD), 11, 11, 22, 11 };
	uint64_t other[] = { perf_record_header(PERF_RECORD_SWITCH, 0, 4 * WORD), 11, 22, 11 };
	struct fixture *fixture = *state;
	const struct cs_etm_event *second;

	start_pipe(fixture->file, fields);
	put_event(fixture->file, fields, 256, 22);
	assert_whole(fixture);
	second = cs_etm_recording__event(fixture->recording, 1);
	assert_int_equal(second->attr_size, 256);
	assert_ptr_equal(cs_etm_recording__event_of(fixture->recording, sample), second);
	assert_ptr_equal(cs_etm_recording__event_of(fixture->recording, other), second);
	other[2] = 0;
	assert_int_equal(cs_etm_recording__event_of(fixture->recording, other)->index, 0);
	other[2] = 33;
	assert_null(cs_etm_recording__event_of(fixture->recording, other));
	sample[0] = perf_record_header(PERF_RECORD_SAMPLE, 0, 3 * WORD);
	assert_null(cs_etm_recording__event_of(fixture->recording, sample));
}

static void a_pipe_has_features_too(void **state)
{
	struct fixture *fixture = *state;

	start_pipe(fixture->file, 0);
	put(fixture->file, perf_record_header(PERF_RECORD_HEADER_FEATURE, 0, 3 * WORD));
	put(fixture->file, CS_ETM_TEXT_HOSTNAME);
	fwrite("\4\0\0\0juno", WORD, 1, fixture->file);
	assert_whole(fixture);
	assert_int_equal(cs_etm_recording__format(fixture->recording), CS_ETM_FORMAT_PERF_PIPE);
	assert_string_equal(cs_etm_recording__text(fixture->recording, CS_ETM_TEXT_HOSTNAME),
			    "juno");
	assert_null(cs_etm_recording__text(fixture->recording, CS_ETM_TEXT_ARCH));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(records_of_any_size_and_alignment_come_whole),
		TEST(a_second_walk_gives_the_same),
		TEST(a_payload_may_pass_4_gib),
		TEST(a_cut_payload_gives_what_is_there),
		TEST(reading_resumes_at_the_round_after_damage),
		TEST(records_may_straddle_compressed_ones),
		TEST(padded_compressed_records_are_read_too),
		TEST(a_damaged_stream_is_skipped),
		TEST(a_compression_bomb_is_refused),
		TEST(records_are_matched_to_events_without_identifiers),
		TEST(a_pipe_has_features_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

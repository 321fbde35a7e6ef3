// SPDX-License-Identifier: GPL-2.0
/* Frames as ports, probes and sinks deliver them, in buffers that take several jobs. */
#include <setjmp.h>
#include <stdarg.h>

#include <cs-etm/dump.h>
#include <cs-etm/machine.h>

#include "tests/support/made-recording.h"
#include "tests/support/random-run.h"

#include <cmocka.h>

#define STRETCHES 100
#define TURNS 1500 /* of a loop of two instructions, in each stretch */
#define ALL_INSTRUCTIONS (MADE_CPUS * STRETCHES * TURNS * 2)

#define FIRST_TRACE_ID 0x10 /* of bytes__append_frames() */
#define FRAMED(how) ((struct cs_etm_trace_opts){ .framing = CS_ETM_FRAMING_##how })
#define WRAPPED ((struct cs_etm_trace_opts){ .flags = CS_ETM_TRACE_WRAPPED })

static const char loop[] = "\x1f\x20\x03\xd5\xff\xff\xff\x17";
static byte_array frames;

struct outcome {
	uint64_t instructions, lost_bytes, packet_lines;
	uint64_t gaps[CS_ETM_LOSS_UNTRACED_PATH + 1];
};

/* Each CPU's ID comes in every other frame, and its trace starts afresh with every stretch. */
static int set_up(void **state)
{
	static const char start[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0\x04\x82\0\x08\0\0\x30";
	byte_array trace = {};

	(void)state;
	for (int i = 0; i < STRETCHES; i++) {
		bytes__append(&trace, start, sizeof(start) - 1);
		for (int turn = 0; turn < TURNS; turn++)
			bytes__append(&trace, "\xf7", 1);
	}
	bytes__append_frames(&frames, (byte_array[]){ trace, trace });
	array__free(&trace);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	array__free(&frames);
	return 0;
}

static int count_line(void *context, const struct cs_etm_dump_line *line)
{
	((struct outcome *)context)->packet_lines += !strncmp(line->text, "Idx:", 4);
	return 0;
}

static struct cs_etm_session *session_of(const struct cs_etm_trace_opts *trace)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts), .jobs = 3 };
	struct cs_etm_mapping_opts code = {
		.size = sizeof(code), .address = 0x1000, .bytes = loop, .length = sizeof(loop) - 1
	};
	struct cs_etm_session *session;

	assert_int_equal(cs_etm_session__new(&opts, &session), 0);
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		struct cs_etm_unit_opts unit = { .size = sizeof(unit),
						 .protocol = CS_ETM_PROTOCOL_ETM4,
						 .cpu = cpu,
						 .trace_id = FIRST_TRACE_ID + cpu };

		assert_int_equal(cs_etm_session__add_unit(session, &unit), 0);
	}
	assert_int_equal(cs_etm_session__add_mapping(session, &code), 0);
	assert_int_equal(cs_etm_session__add_trace(session, trace), 0);
	assert_int_equal(cs_etm_session__flush(session, true), 0);
	return session;
}

/* Frees @buffer. With @listed it also counts the lines of a dump. */
static struct outcome decode(byte_array *buffer, struct cs_etm_trace_opts trace, bool listed)
{
	struct outcome outcome = {};
	struct cs_etm_session *session;

	trace.size = sizeof(trace);
	trace.bytes = buffer->items;
	trace.length = buffer->nr;
	session = session_of(&trace);
	outcome.instructions = cs_etm_session__totals(session)->instructions;
	outcome.lost_bytes = cs_etm_session__totals(session)->lost_bytes;
	for (size_t cause = 1; cause < ARRAY_SIZE(outcome.gaps); cause++)
		outcome.gaps[cause] = cs_etm_session__loss(session, cause)->gaps;
	if (listed) {
		struct cs_etm_dump_opts opts = { .size = sizeof(opts),
						 .context = &outcome,
						 .on_line = count_line };

		assert_int_equal(cs_etm_session__dump(session, NULL, &opts), 0);
	}
	cs_etm_session__delete(session);
	array__free(buffer);
	return outcome;
}

/* @period frames lie between full syncs, which come in rows. Half syncs come anywhere. */
static byte_array through_port(const char *before, size_t period)
{
	byte_array port = {};
	uint64_t random = period;

	bytes__append(&port, before, strlen(before));
	for (size_t at = 0; at < frames.nr; at += 2) {
		if (at % (period * FRAME_SIZE) == 0)
			for (int left = 1 + random_below(&random, 5); left; left--)
				bytes__append(&port, "\xff\xff\xff\x7f", 4);
		while (!random_below(&random, 20))
			bytes__append(&port, "\xff\x7f", 2);
		bytes__append(&port, frames.items + at, 2);
	}
	return port;
}

static byte_array in_blocks(byte_array port)
{
	byte_array blocks = {};

	for (size_t at = 0; at < port.nr; at += 504) {
		bytes__append(&blocks, port.items + at, min_u64(port.nr - at, 504));
		if (at + 504 <= port.nr)
			bytes__append(&blocks, "\xff\xff\xff\x7f\x7e\x10\xfd\x0f", 8);
	}
	array__free(&port);
	return blocks;
}

static void assert_whole(struct outcome outcome)
{
	assert_int_equal(outcome.instructions, ALL_INSTRUCTIONS);
	assert_int_equal(outcome.lost_bytes, 0);
	assert_int_equal(outcome.gaps[CS_ETM_LOSS_TRUNCATED], 0);
}

static void sync_words_are_no_trace_however_rare(void **state)
{
	static const size_t periods[] = { 1, 64, 4095, 1000000 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		byte_array port = through_port("", periods[i]);
		byte_array blocks = in_blocks(through_port("", periods[i]));

		assert_whole(decode(&port, FRAMED(PORT), false));
		assert_whole(decode(&blocks, FRAMED(DSTREAM), false));
	}
}

static void a_capture_can_start_at_any_byte(void **state)
{
	byte_array port = through_port("\x21\xf7\xf7\xff\xff", 64);
	struct outcome outcome = decode(&port, FRAMED(DETECT), false);

	(void)state;
	assert_int_equal(outcome.instructions, ALL_INSTRUCTIONS);
	assert_int_equal(outcome.lost_bytes, 5);
	assert_int_equal(outcome.gaps[CS_ETM_LOSS_NO_SYNC], 1);
}

static void a_frame_that_lacks_bytes_is_a_loss(void **state)
{
	byte_array port = through_port("", 1);
	uint8_t *sync = memmem(port.items + port.nr / 2, 100, "\xff\xff\xff\x7f", 4);
	struct outcome outcome;

	(void)state;
	memmove(sync - 5, sync, port.items + port.nr - sync);
	port.nr -= 5;
	outcome = decode(&port, FRAMED(PORT), false);
	assert_int_equal(outcome.gaps[CS_ETM_LOSS_TRUNCATED], 1);
	assert_in_range(outcome.instructions, ALL_INSTRUCTIONS - MADE_CPUS * TURNS * 2,
			ALL_INSTRUCTIONS - 1);
}

static void a_barrier_does_not_make_a_sink_a_port(void **state)
{
	byte_array buffer = {};

	(void)state;
	bytes__append_barrier(&buffer);
	bytes__append(&buffer, frames.items, frames.nr);
	assert_int_equal(decode(&buffer, FRAMED(DETECT), false).gaps[CS_ETM_LOSS_TRUNCATED], 1);
}

static void a_wrapped_buffer_can_start_inside_a_frame(void **state)
{
	(void)state;
	for (size_t part = 0; part < FRAME_SIZE; part += 5) {
		byte_array buffer = {};

		bytes__append(&buffer, frames.items + frames.nr - part, part);
		bytes__append(&buffer, frames.items, frames.nr);
		assert_int_equal(decode(&buffer, WRAPPED, false).instructions, ALL_INSTRUCTIONS);
	}
}

static void a_dump_lists_the_same_packets_in_any_framing(void **state)
{
	size_t all = frames.nr;
	byte_array plain = {}, cut = {}, blocks;
	uint64_t lines;

	(void)state;
	frames.nr = 4200 * FRAME_SIZE;
	bytes__append(&plain, frames.items, frames.nr);
	bytes__append(&cut, "\x23\xf6\xf7", 3);
	bytes__append(&cut, frames.items, frames.nr);
	blocks = in_blocks(through_port("\x01", 64));
	frames.nr = all;
	lines = decode(&plain, FRAMED(MEMORY), true).packet_lines;
	assert_true(lines > 50000);
	assert_int_equal(decode(&cut, WRAPPED, true).packet_lines, lines);
	assert_int_equal(decode(&blocks, FRAMED(DSTREAM), true).packet_lines, lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sync_words_are_no_trace_however_rare),
		cmocka_unit_test(a_capture_can_start_at_any_byte),
		cmocka_unit_test(a_frame_that_lacks_bytes_is_a_loss),
		cmocka_unit_test(a_barrier_does_not_make_a_sink_a_port),
		cmocka_unit_test(a_wrapped_buffer_can_start_inside_a_frame),
		cmocka_unit_test(a_dump_lists_the_same_packets_in_any_framing),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}

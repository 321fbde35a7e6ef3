// SPDX-License-Identifier: GPL-2.0
/* A session that is given no record. The code is a loop of two instructions. */
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cs-etm/machine.h>

#include "tests/support/made-recording.h"

#include <cmocka.h>

#define START "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0\x04\x82\0\x08\0\0\x30"
#define THREE_TURNS "\xf7\xf7\xf7"

static const char trace[] = START THREE_TURNS;
static const size_t trace_size = sizeof(trace) - 1;
static struct cs_etm_session *session;

static int add_unit(enum cs_etm_protocol protocol, int32_t cpu, uint32_t trace_id, uint32_t sink)
{
	struct cs_etm_unit like = unit_with(0);
	struct cs_etm_unit_opts unit = { .size = sizeof(unit),
					 .protocol = protocol,
					 .cpu = cpu,
					 .trace_id = trace_id,
					 .sink = sink,
					 .idr0 = like.idr0,
					 .idr1 = like.idr1,
					 .idr2 = like.idr2 };

	return cs_etm_session__add_unit(session, &unit);
}

static int add_trace(struct cs_etm_trace_opts opts)
{
	opts.size = sizeof(opts);
	return cs_etm_session__add_trace(session, &opts);
}

static int add_unframed(const char *bytes, size_t size, uint32_t flags)
{
	return add_trace((struct cs_etm_trace_opts){
		.bytes = bytes, .length = size, .framing = CS_ETM_FRAMING_NONE, .flags = flags });
}

static int add_code(uint64_t address, const char *bytes, size_t size)
{
	struct cs_etm_mapping_opts code = {
		.size = sizeof(code), .address = address, .length = size, .bytes = bytes
	};

	return cs_etm_session__add_mapping(session, &code);
}

static int set_up(void **state)
{
	(void)state;
	return cs_etm_session__new(NULL, &session) || add_unit(CS_ETM_PROTOCOL_ETM4, 0, 0x10, 0) ||
	       add_code(0x1000, "\x1f\x20\x03\xd5\xff\xff\xff\x17", 8);
}

static int tear_down(void **state)
{
	(void)state;
	cs_etm_session__delete(session);
	return 0;
}

static void assert_decoded(uint64_t instructions)
{
	assert_int_equal(cs_etm_session__flush(session, true), 0);
	assert_int_equal(cs_etm_session__totals(session)->instructions, instructions);
	assert_int_equal(cs_etm_session__totals(session)->lost_bytes, 0);
	assert_int_equal(cs_etm_session__totals(session)->doubtful_instructions, 0);
}

static void a_buffer_may_lie_partly_in_memory_and_partly_in_a_file(void **state)
{
	int fd = memfd_create("trace", 0);

	(void)state;
	assert_int_equal(pwrite(fd, trace + 5, trace_size - 5, 100), trace_size - 5);
	assert_int_equal(add_unframed(trace, 5, 0), 0);
	assert_int_equal(add_trace((struct cs_etm_trace_opts){ .fd = fd,
							       .offset = 100,
							       .length = trace_size - 5,
							       .flags = CS_ETM_TRACE_CONTINUES }),
			 0);
	assert_decoded(6);
	close(fd);
}

static void a_later_mapping_lies_on_top(void **state)
{
	(void)state;
	assert_int_equal(add_code(0x1000, "\0\0\0\x14", 4), 0);
	assert_int_equal(add_unframed(trace, trace_size, 0), 0);
	assert_decoded(3);
}

static void code_that_comes_after_a_flush_serves_later_trace(void **state)
{
	char moved[sizeof(trace)];

	(void)state;
	memcpy(moved, trace, sizeof(trace));
	moved[sizeof(START) - 5] = 0x10;
	assert_int_equal(add_unframed(moved, trace_size, 0), 0);
	assert_int_equal(cs_etm_session__flush(session, false), 0);
	assert_int_equal(cs_etm_session__loss(session, CS_ETM_LOSS_UNMAPPED)->gaps, 1);
	assert_int_equal(add_unframed(THREE_TURNS, 3, CS_ETM_TRACE_CONTINUES), -EINVAL);
	assert_int_equal(add_code(0x2000, "\0\0\0\x14", 4), 0);
	assert_int_equal(add_unframed(moved, trace_size, 0), 0);
	assert_int_equal(cs_etm_session__flush(session, true), 0);
	assert_int_equal(cs_etm_session__totals(session)->instructions, 3);
}

static void two_sinks_may_use_one_trace_id(void **state)
{
	byte_array traces[MADE_CPUS] = {}, frames = {};

	(void)state;
	bytes__append(&traces[0], trace, trace_size);
	bytes__append_frames(&frames, traces);
	for (int cpu = 1; cpu < 100; cpu++)
		assert_int_equal(add_unit(CS_ETM_PROTOCOL_ETM4, cpu, 0x10, cpu), 0);
	assert_int_equal(add_trace((struct cs_etm_trace_opts){
				 .bytes = frames.items, .length = frames.nr, .cpu = 7 }),
			 0);
	assert_int_equal(cs_etm_session__flush(session, true), 0);
	assert_int_equal(cs_etm_session__unit(session, 7)->instructions, 6);
	assert_int_equal(cs_etm_session__totals(session)->instructions, 6);
	array__free(&traces[0]);
	array__free(&frames);
}

static void what_makes_no_sense_is_refused(void **state)
{
	(void)state;
	assert_int_equal(add_unit(CS_ETM_PROTOCOL_ETM4, 0, 0x11, 0), -EEXIST);
	assert_int_equal(add_unit(CS_ETM_PROTOCOL_ETM4, 1, 0x70, 0), -EINVAL);
	assert_int_equal(add_unit(CS_ETM_PROTOCOL_ETM4, CS_ETM_MAX_CPUS, 0x11, 0), -E2BIG);
	assert_int_equal(add_code(0x1000, NULL, 4), -EINVAL);
	assert_int_equal(add_trace((struct cs_etm_trace_opts){ .cpu = 1 }), -EINVAL);
	assert_non_null(strstr(cs_etm_session__error(session), "has no unit"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_buffer_may_lie_partly_in_memory_and_partly_in_a_file),
		TEST(a_later_mapping_lies_on_top),
		TEST(code_that_comes_after_a_flush_serves_later_trace),
		TEST(two_sinks_may_use_one_trace_id),
		TEST(what_makes_no_sense_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

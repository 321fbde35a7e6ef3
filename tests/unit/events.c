// SPDX-License-Identifier: GPL-2.0
/* --itrace strings, the events that they ask for, and samples as records. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <cs-etm/events.h>

#include "cs-etm-base/perf-format.h"

#define FIRST_ID 500

static struct cs_etm_itrace itrace = { .size = sizeof(itrace) };
static uint64_t record[CS_ETM_MAX_RECORD_SIZE / sizeof(uint64_t)];

static struct cs_etm_session_opts parse(const char *text)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts) };

	assert_int_equal(cs_etm_itrace__parse(text, &opts, &itrace), 0);
	return opts;
}

static int parse_error(const char *text)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts), .period = 77 };
	int error = cs_etm_itrace__parse(text, &opts, NULL);

	assert_int_equal(opts.period, 77);
	return error;
}

static void strings_in_use_mean_what_they_do_in_perf(void **state)
{
	static const struct {
		const char *text;
		uint64_t period;
		uint32_t depth;
	} cases[] = {
		{ "il64", 100000, 64 },
		{ "i100000il", 100000, 64 },
		{ "i512il", 512, 64 },
		{ "i1000il16", 1000, 16 },
		{ "l64i1us", 1000, 64 },
		{ "i2ms", 2000000, 0 },
		{ "i7ns", 7, 0 },
		{ "i9", 9, 0 },
		{ "i0ns", 1, 0 },
		{ "i0t", 1, 0 },
		{ "i 5 i, l 1024", 5, 1024 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cs_etm_session_opts opts = parse(cases[i].text);

		assert_int_equal(opts.samples, CS_ETM_SAMPLE_INSTRUCTIONS);
		assert_int_equal(opts.period, cases[i].period);
		assert_int_equal(opts.period_unit, CS_ETM_PERIOD_INSTRUCTIONS);
		assert_int_equal(opts.branch_depth, cases[i].depth);
		assert_string_equal(itrace.ignored, "");
	}
}

static void each_letter_sets_its_option(void **state)
{
	(void)state;
	assert_int_equal(parse("i10t").period_unit, CS_ETM_PERIOD_TICKS);
	assert_int_equal(parse("y50i").samples, CS_ETM_SAMPLE_CYCLES);
	assert_int_equal(parse("y50i").period, 50);
	assert_int_equal(parse("b").samples, CS_ETM_SAMPLE_BRANCH);
	assert_int_equal(parse("b").branch_filter, 0);
	assert_int_equal(parse("c").branch_filter & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN),
			 CS_ETM_FLAG_CALL);
	assert_int_equal(parse("r").branch_filter & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN),
			 CS_ETM_FLAG_RETURN);
	assert_int_equal(parse("cr").branch_filter,
			 parse("c").branch_filter | parse("r").branch_filter);
	assert_int_equal(parse("xe").samples, CS_ETM_SAMPLE_TRANSACTION | CS_ETM_SAMPLE_LOSS);
	assert_int_equal(parse("ig").callchain_depth, 16);
	assert_int_equal(parse("ig1024").callchain_depth, 1024);
	assert_int_equal(parse("s12b").skip_samples, 12);
	assert_true(parse("Z").ignore_timestamps && !parse("T").ignore_timestamps);
	assert_true(parse("T").timestamps_as_time && !parse("Z").timestamps_as_time);
	assert_false(itrace.log);
	parse("d");
	assert_true(itrace.log);
	assert_int_equal(parse(NULL).samples, parse("iybxe").samples);
}

static void other_letters_are_named(void **state)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts) };

	(void)state;
	assert_int_equal(parse("wL32e-oibz").branch_depth, 0);
	assert_string_equal(itrace.ignored, "w e-o z");
	assert_int_equal(itrace.add_branches, 32);

	/* A program that has no room for L and G learns that they do nothing. */
	itrace.size = offsetof(struct cs_etm_itrace, add_branches);
	assert_int_equal(cs_etm_itrace__parse("L8G", &opts, &itrace), 0);
	assert_string_equal(itrace.ignored, "L G");
	assert_int_equal(itrace.add_branches, 32);
	itrace.size = sizeof(itrace);
	parse("wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww");
	assert_int_equal(strlen(itrace.ignored), sizeof(itrace.ignored) - 1);
}

static void bad_strings_change_nothing(void **state)
{
	static const char *const malformed[] = {
		"i100l", "i5m", "i5u", "s", "e+", "7", "i-1", "b!"
	};
	static const char *const too_big[] = { "il0",
					       "il1025",
					       "ig1025",
					       "il4294967297",
					       "i18446744073709551616i",
					       "i18446744073709551615ms" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(parse_error(malformed[i]), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(too_big); i++)
		assert_int_equal(parse_error(too_big[i]), -ERANGE);
}

static struct cs_etm_events *make_events(const char *text, uint64_t trace_fields)
{
	struct perf_event_attr trace = { .sample_type = trace_fields,
					 .exclude_kernel = 1,
					 .sample_id_all = 1 };
	struct cs_etm_session_opts session = parse(text);
	struct cs_etm_events_opts opts = { sizeof(opts), &trace,   sizeof(trace),
					   FIRST_ID,	 &session, .timed = false };
	struct cs_etm_events *events;

	assert_int_equal(cs_etm_events__new(&opts, &events), 0);
	return events;
}

static void attrs_suit_every_reader(void **state)
{
	struct cs_etm_events *events =
		make_events("bi9il", PERF_SAMPLE_CPU | PERF_SAMPLE_READ | PERF_SAMPLE_RAW);
	const struct perf_event_attr *branches = cs_etm_events__event(events, 0)->attr;
	const struct perf_event_attr *instructions = cs_etm_events__event(events, 1)->attr;
	uint64_t common = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			  PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;

	(void)state;
	assert_null(cs_etm_events__event(events, 2));
	assert_int_equal(branches->sample_type, common | PERF_SAMPLE_ADDR);
	assert_int_equal(branches->sample_period, 1);
	assert_int_equal(instructions->sample_type, common | PERF_SAMPLE_BRANCH_STACK);
	assert_int_equal(instructions->branch_sample_type,
			 PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE);
	assert_int_equal(instructions->config, PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(instructions->sample_period, 9);
	assert_int_equal(instructions->size, 128);
	assert_true(instructions->exclude_kernel && instructions->sample_id_all);
	cs_etm_events__delete(events);
}

static void a_sample_is_laid_out_as_the_kernel_would(void **state)
{
	struct cs_etm_events *events = make_events("bigl", PERF_SAMPLE_CPU | PERF_SAMPLE_TIME);
	struct cs_etm_sample sample = {
		.type = CS_ETM_SAMPLE_INSTRUCTIONS,
		.pid = 1,
		.tid = 2,
		.cpu = -1,
		.cpumode = PERF_RECORD_MISC_USER,
		.ip = 0x10,
		.addr = 0x20,
		.period = 7,
		.time = 99,
		.branches = &(struct cs_etm_branch){ 3, 4, 5 },
		.nr_branches = 1,
		.callchain = (uint64_t[]){ 0x10, 0x30 },
		.nr_callchain = 2,
	};
	const uint64_t instructions[] = { 0x0070000200000009,
					  FIRST_ID + 1,
					  0x10,
					  0x200000001,
					  99,
					  0xffffffff,
					  7,
					  2,
					  0x10,
					  0x30,
					  1,
					  3,
					  4,
					  5 };
	const uint64_t branch[] = { 0x0040000200000009, FIRST_ID, 0x10, 0x200000001, 99, 0x20,
				    0xffffffff,		1 };

	(void)state;
	assert_int_equal(cs_etm_events__encode(events, &sample, record), sizeof(instructions));
	assert_memory_equal(record, instructions, sizeof(instructions));
	sample.type = CS_ETM_SAMPLE_BRANCH;
	assert_int_equal(cs_etm_events__encode(events, &sample, record), sizeof(branch));
	assert_memory_equal(record, branch, sizeof(branch));
	sample.type = CS_ETM_SAMPLE_CYCLES;
	assert_int_equal(cs_etm_events__encode(events, &sample, record), 0);
	cs_etm_events__delete(events);
}

static void the_deepest_stacks_fit_one_record(void **state)
{
	static struct cs_etm_branch branches[CS_ETM_MAX_BRANCHES];
	static uint64_t chain[CS_ETM_MAX_CALLCHAIN + 2];
	struct cs_etm_events *events = make_events("ig1024l1024", 0);
	struct cs_etm_sample sample = {
		.type = CS_ETM_SAMPLE_INSTRUCTIONS,
		.branches = branches,
		.nr_branches = ARRAY_SIZE(branches),
		.callchain = chain,
		.nr_callchain = ARRAY_SIZE(chain),
	};
	size_t size = 7 * sizeof(uint64_t) + sizeof(branches) + sizeof(chain);

	(void)state;
	assert_int_equal(cs_etm_events__encode(events, &sample, record), size);
	assert_int_equal(record[0] >> 48, size);
	cs_etm_events__delete(events);
}

static void every_loss_has_a_message_that_perf_can_hold(void **state)
{
	struct cs_etm_events *events = make_events("e", 0);
	struct cs_etm_sample loss = { .type = CS_ETM_SAMPLE_LOSS, .ip = 0x10, .time = 99 };
	const char *message = (const char *)&record[6];

	(void)state;
	while (loss.loss++ != CS_ETM_LOSS_UNTRACED_PATH) {
		size_t size = cs_etm_events__encode(events, &loss, record);

		assert_int_equal(record[0],
				 perf_record_header(PERF_RECORD_AUXTRACE_ERROR, 0, size));
		assert_int_equal(record[1] >> 32, loss.loss);
		assert_true(record[4] == 0x10 && record[5] == 99);
		assert_in_range(strlen(message), 1, 63);
		assert_string_not_equal(message, "Trace was lost");
		assert_int_equal(size, 48 + align_to_8(strlen(message) + 1));
	}
	cs_etm_events__delete(events);
}

#define ENDS_WITH(type, field) \
	(offsetof(struct type, field) + sizeof(((struct type *)0)->field) == sizeof(struct type))

/* A field put in such padding would leave @size as it was, and old programs' garbage in it. */
static void no_options_end_in_padding(void **state)
{
	struct cs_etm_session_opts session = { .size = sizeof(session) };
	struct perf_event_attr attr = {};
	struct cs_etm_events_opts opts = { sizeof(opts), &attr, sizeof(attr), .session = &session };
	struct cs_etm_events *events;

	(void)state;
	assert_true(ENDS_WITH(cs_etm_itrace, add_callchain));
	assert_true(ENDS_WITH(cs_etm_events_opts, reserved));
	memset(opts.reserved, 0xff, sizeof(opts.reserved));
	assert_int_equal(cs_etm_events__new(&opts, &events), 0);
	cs_etm_events__delete(events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(strings_in_use_mean_what_they_do_in_perf),
		cmocka_unit_test(each_letter_sets_its_option),
		cmocka_unit_test(other_letters_are_named),
		cmocka_unit_test(bad_strings_change_nothing),
		cmocka_unit_test(no_options_end_in_padding),
		cmocka_unit_test(attrs_suit_every_reader),
		cmocka_unit_test(a_sample_is_laid_out_as_the_kernel_would),
		cmocka_unit_test(the_deepest_stacks_fit_one_record),
		cmocka_unit_test(every_loss_has_a_message_that_perf_can_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

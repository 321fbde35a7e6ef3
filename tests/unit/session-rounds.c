// SPDX-License-Identifier: GPL-2.0
/*
 * A recording that comes round by round, against the same all at once. Two CPUs with no thread IDs
 * run a loop of two instructions, in buffers that overlap in time.
 */
#include <setjmp.h>
#include <stdarg.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/session.h"

#include <cmocka.h>

#define NR_CPUS 2
#define BUFFER_SIZE (128 << 10)
#define TURN_TIME 1000ull
#define PAIR(low, high) ((uint64_t)(high) << 32 | (uint32_t)(low))
#define UNIT(cpu, ticks_are_ns)                                                           \
	0x5050505050505050, cpu, 9, 0x800, 0x10, 0x2801cea1, 0x4100fff0, 0x1088, 0, 0, 0, \
		ticks_are_ns
#define RECORD(type, misc, ...)                                                                \
	((uint64_t[]){ perf_record_header(type, misc, sizeof((uint64_t[]){ 0, __VA_ARGS__ })), \
		       __VA_ARGS__ })

struct run_through {
	bool in_rounds, kernel_clock, with_kernel;
	bool idle_cpu; /* the last CPU hands in one buffer, at the end */
	uint64_t nr_turns;
	struct cs_etm_session *session;
	uint64_t digest, nr_samples, most_bytes, most_turns;
};

static int take_sample(void *context, const struct cs_etm_sample *sample)
{
	struct run_through *run = context;

	run->nr_samples++;
	run->digest = hash_pair(run->digest >> 7, sample->time + PAIR(sample->tid, sample->cpu));
	return 0;
}

static int open_loop(void *context, const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	(void)context;
	(void)binary;
	return cs_etm_image__add(image, 0, "\x1f\x20\x03\xd5\xff\xff\xff\x17", 8);
}

static void add(const struct run_through *run, const uint64_t *record)
{
	assert_int_equal(cs_etm_session__add_record(run->session, record), 0);
}

/* Each part has 64 atoms and a timestamp. Then it overflows, since lost bytes are quickly passed. */
static void fill(uint8_t *trace, uint64_t time)
{
	static const char start[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0\x04\x82\0\x08\0\0\x30";
	static const uint8_t overflow[] = { 0x00, 0x05 };
	const size_t nr_parts = 8;

	memset(trace, TRBE_PADDING, BUFFER_SIZE);
	for (size_t part = 0; part < nr_parts; part++) {
		uint8_t *at = trace + part * (BUFFER_SIZE / nr_parts);
		uint64_t ticks = time + 100 * (part + 1);

		at = mempcpy(at, start, sizeof(start) - 1);
		at = (uint8_t *)memset(at, 0xf7, 64) + 64;
		*at++ = 0x02;
		for (int i = 0; i < 9; i++)
			*at++ = ticks >> 7 * i | (i < 8 ? 0x80 : 0);
		memcpy(at, overflow, sizeof(overflow));
	}
}

static void start_turn(const struct run_through *run, int cpu, uint64_t time, uint64_t tid)
{
	add(run, RECORD(PERF_RECORD_ITRACE_START, 0, PAIR(1, tid), PAIR(1, tid), time, cpu));
}

static void end_turn(const struct run_through *run, int cpu, uint64_t begin, uint64_t end,
		     uint64_t tid, uint64_t offset)
{
	static uint8_t trace[BUFFER_SIZE];

	add(run, RECORD(PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, PAIR(1, tid), end, cpu));
	add(run, RECORD(PERF_RECORD_AUX, 0, offset, BUFFER_SIZE, AUX_FORMAT_RAW, PAIR(1, tid), end,
			cpu));
	fill(trace, begin);
	assert_int_equal(cs_etm_session__add_aux_bytes(run->session,
						       RECORD(PERF_RECORD_AUXTRACE, 0, BUFFER_SIZE,
							      offset, 0, PAIR(cpu, -1), cpu),
						       trace, BUFFER_SIZE),
			 0);
}

static void end_round(struct run_through *run)
{
	const struct machine *machine = &run->session->machine;

	if (run->in_rounds)
		assert_int_equal(cs_etm_session__end_round(run->session, false), 0);
	run->most_bytes = max_u64(run->most_bytes, machine->rings.copied_bytes);
	run->most_turns = max_u64(run->most_turns, machine->units.all.items[0].turns.nr);
}

static void run_through(struct run_through *run)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
						       PERF_SAMPLE_CPU,
					.exclude_kernel = !run->with_kernel,
					.sample_id_all = 1 };
	struct cs_etm_session_opts opts = { .size = sizeof(opts),
					    .context = run,
					    .on_sample = take_sample,
					    .open_image = open_loop,
					    .samples = CS_ETM_SAMPLE_INSTRUCTIONS,
					    .period = 128,
					    .jobs = 2 };

	assert_int_equal(cs_etm_session__new(&opts, &run->session), 0);
	assert_int_equal(cs_etm_session__add_event(run->session, &attr, sizeof(attr), NULL, 0), 0);
	add(run, RECORD(PERF_RECORD_AUXTRACE_INFO, 0, 3, 2, NR_CPUS, 0, UNIT(0, run->kernel_clock),
			UNIT(1, run->kernel_clock)));
	add(run, RECORD(PERF_RECORD_TIME_CONV, 0, 0, 1, 0));
	add(run, RECORD(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, PAIR(1, 1), 0x1000, 8, 0, 'a', 0,
			0, 0));
	if (run->idle_cpu)
		start_turn(run, NR_CPUS - 1, TURN_TIME, 99);
	for (uint64_t turn = 0; turn < run->nr_turns; turn++) {
		for (int cpu = 0; cpu < NR_CPUS - run->idle_cpu; cpu++) {
			uint64_t begin = (turn + 1) * TURN_TIME + 450ull * cpu,
				 tid = 10 + 5ull * cpu + turn % 3;

			start_turn(run, cpu, begin, tid);
			end_turn(run, cpu, begin, begin + TURN_TIME - 10, tid, turn * BUFFER_SIZE);
		}
		end_round(run);
	}
	if (run->idle_cpu)
		end_turn(run, NR_CPUS - 1, TURN_TIME, (run->nr_turns + 2) * TURN_TIME, 99, 0);
	assert_int_equal(cs_etm_session__flush(run->session, true), 0);
	assert_int_equal(cs_etm_session__totals(run->session)->instructions, 128 * run->nr_samples);
}

static void the_samples_are_the_same_and_little_is_kept(void **state)
{
	(void)state;
	for (int kernel_clock = 0; kernel_clock < 2; kernel_clock++) {
		struct run_through whole = { .kernel_clock = kernel_clock, .nr_turns = 160 };
		struct run_through piped = whole;

		piped.in_rounds = true;
		run_through(&whole);
		run_through(&piped);
		assert_int_equal(whole.nr_samples, 8ull * NR_CPUS * whole.nr_turns);
		assert_int_equal(piped.digest, whole.digest);
		assert_in_range(piped.most_bytes, 1, 12 << 20);
		assert_in_range(piped.most_turns, 1, 80);
		assert_null(cs_etm_session__doubt(piped.session, 0));
		cs_etm_session__delete(whole.session);
		cs_etm_session__delete(piped.session);
	}
}

static void trace_that_may_hold_a_kernel_is_taken_in_larger_batches(void **state)
{
	struct run_through whole = { .with_kernel = true, .kernel_clock = true, .nr_turns = 400 };
	struct run_through piped = whole;

	(void)state;
	piped.in_rounds = true;
	run_through(&whole);
	run_through(&piped);
	assert_int_equal(piped.digest, whole.digest);
	assert_in_range(piped.most_bytes, 32 << 20, 68 << 20);
	cs_etm_session__delete(whole.session);
	cs_etm_session__delete(piped.session);
}

static void an_idle_cpu_is_not_waited_for_without_end(void **state)
{
	struct run_through run = {
		.in_rounds = true, .kernel_clock = true, .idle_cpu = true, .nr_turns = 500
	};

	(void)state;
	run_through(&run);
	assert_int_equal(run.nr_samples, 8 * (run.nr_turns + 1));
	assert_in_range(run.most_bytes, 1, 44 << 20);
	assert_string_equal(cs_etm_session__doubt(run.session, 0)->name, "late_trace");
	assert_non_null(strstr(cs_etm_session__doubt(run.session, 0)->remedy, "Record to a file"));
	cs_etm_session__delete(run.session);

	run.in_rounds = false;
	run.nr_samples = 0;
	run_through(&run);
	assert_null(cs_etm_session__doubt(run.session, 0));
	cs_etm_session__delete(run.session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_samples_are_the_same_and_little_is_kept),
		cmocka_unit_test(trace_that_may_hold_a_kernel_is_taken_in_larger_batches),
		cmocka_unit_test(an_idle_cpu_is_not_waited_for_without_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

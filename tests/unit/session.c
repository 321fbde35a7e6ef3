// SPDX-License-Identifier: GPL-2.0
/* What real drivers and damaged files do to a session. The code is a loop of two instructions. */
#include <setjmp.h>
#include <stdarg.h>

#include <linux/perf_event.h>

#include "tests/support/made-recording.h"

#include <cmocka.h>

#define JOB_SIZE 65536
#define SECOND 1000000000ull

static struct machine machine;
static struct made made;
static byte_array traces[MADE_CPUS];
static ARRAY(struct cs_etm_sample) samples;

static int set_up(void **state)
{
	struct region loop = { .start = 0x1000 };

	(void)state;
	machine = (struct machine){ .unit = unit_with(UNIT_ETE | UNIT_TIMESTAMPS) };
	made = (struct made){ .machine = &machine, .kernel_clock = true };
	bytes__append(&loop.bytes, "\x1f\x20\x03\xd5\xff\xff\xff\x17", 8);
	return array__push(&machine.regions, loop);
}

static int tear_down(void **state)
{
	(void)state;
	for (int cpu = 0; cpu < MADE_CPUS; cpu++)
		array__free(&traces[cpu]);
	array__free(&samples);
	made__free(&made);
	machine__free(&machine);
	return 0;
}

static void start(int cpu)
{
	static const char bytes[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0\x04\x82\0\x08\0\0\x30";

	bytes__append(&traces[cpu], bytes, sizeof(bytes) - 1);
}

static void turn(int cpu, size_t times)
{
	while (times--)
		bytes__append(&traces[cpu], "\xf7", 1);
}

static void stamp(int cpu, uint64_t ticks)
{
	uint8_t bytes[10] = { 0x02 };

	for (int i = 0; i < 9; i++)
		bytes[1 + i] = ticks >> 7 * i | (i < 8 ? 0x80 : 0);
	bytes__append(&traces[cpu], bytes, sizeof(bytes));
}

static void drain(int cpu, uint64_t time, uint64_t flags)
{
	made__add(&made, cpu, &traces[cpu], time, MADE_RAW | flags);
	traces[cpu].nr = 0;
}

static int keep(void *context, const struct cs_etm_sample *sample)
{
	(void)context;
	return array__push(&samples, *sample);
}

static struct cs_etm_totals decode(struct cs_etm_session_opts opts)
{
	struct cs_etm_session *session;
	struct cs_etm_totals totals;

	samples.nr = 0;
	opts.on_sample = keep;
	opts.jobs = 1;
	session = made__decode(&made, opts);
	totals = *cs_etm_session__totals(session);
	cs_etm_session__delete(session);
	return totals;
}

static struct cs_etm_totals decode_ranges(void)
{
	return decode((struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_RANGE |
							       CS_ETM_SAMPLE_LOSS });
}

static void skipping_leaves_the_last_instructions_of_all_cpus(void **state)
{
	(void)state;
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		start(cpu);
		for (int i = 1; i <= 1000; i++) {
			turn(cpu, 3);
			stamp(cpu, 2 * i + cpu);
		}
		drain(cpu, SECOND, 0);
	}
	decode((struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_RANGE,
					     .skip_instructions = 12000 - 2400 });
	assert_int_equal(samples.nr, 1200);
	for (size_t i = 0; i < samples.nr; i++)
		assert_int_equal(samples.items[i].time, 1602 + i / 3);
}

static void a_damaged_timestamp_spoils_no_later_time(void **state)
{
	const uint64_t stamps[] = { 100, BIT(60), 300 }, times[] = { 100, 100, 300 };

	(void)state;
	start(0);
	for (size_t i = 0; i < ARRAY_SIZE(stamps); i++) {
		turn(0, 1);
		stamp(0, stamps[i]);
	}
	drain(0, SECOND, 0);
	decode_ranges();
	assert_int_equal(samples.nr, ARRAY_SIZE(times));
	for (size_t i = 0; i < samples.nr; i++)
		assert_int_equal(samples.items[i].time, times[i]);
}

/* Otherwise all of that CPU's trace would wait in memory for the end of the buffer. */
static void nor_holds_up_its_cpu_for_long(void **state)
{
	byte_array frames = {};

	(void)state;
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		start(cpu);
		for (int i = 1; i <= 600; i++) {
			turn(cpu, 1);
			stamp(cpu, cpu && i == 1 ? BIT(60) : (uint64_t)i);
			turn(cpu, 28000);
		}
	}
	bytes__append_frames(&frames, traces);
	made__add(&made, 0, &frames, SECOND, 0);
	array__free(&frames);
	decode((struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_INSTRUCTIONS,
					     .period = 100000 });
	for (size_t i = 0; samples.items[i].cpu == 0; i++)
		assert_true(i < samples.nr / 3);
}

/* The kernel gives the same TIME_CONV whichever clock the records have. */
static void timestamps_are_not_on_a_clock_that_was_chosen(void **state)
{
	(void)state;
	start(0);
	turn(0, 1);
	stamp(0, 100);
	drain(0, SECOND, 0);
	assert_int_equal(decode_ranges().clock, CS_ETM_CLOCK_KERNEL);
	made.use_clockid = true;
	assert_int_equal(decode_ranges().clock, CS_ETM_CLOCK_OWN);
	assert_int_equal(samples.items[0].time, SECOND);
}

static void trace_whose_aux_record_was_lost_is_decoded(void **state)
{
	struct cs_etm_totals totals;

	(void)state;
	for (int i = 0; i < 5; i++) {
		start(0);
		turn(0, 1 << i);
		drain(0, i % 2 ? i * SECOND : 0, 0);
		/* TRBE's padding, which no record names. */
		for (int j = 0; j < 5000; j++)
			bytes__append(&traces[0], "\x70", 1);
		drain(0, 0, 0);
	}
	totals = decode_ranges();
	assert_int_equal(totals.instructions, 2 * 31);
	assert_int_equal(totals.lost_bytes, 0);
}

/* It stops when it is full, whereas an ETR goes on and overwrites its oldest bytes. */
static void a_trbe_loses_what_follows_its_bytes(void **state)
{
	(void)state;
	start(0);
	turn(0, 1);
	drain(0, SECOND, PERF_AUX_FLAG_COLLISION);
	decode_ranges();
	assert_int_equal(samples.nr, 2);
	assert_int_equal(samples.items[0].type, CS_ETM_SAMPLE_RANGE);
	assert_int_equal(samples.items[1].loss, CS_ETM_LOSS_COLLISION);
}

/* The driver starts each buffer so on cores that may overwrite its first bytes, as Neoverse N2. */
static void padding_before_the_first_sync_is_no_loss(void **state)
{
	(void)state;
	for (int i = 0; i < 256; i++)
		bytes__append(&traces[0], "\x70", 1);
	start(0);
	turn(0, 1);
	drain(0, SECOND, 0);
	for (int engine = 0; engine < 2; engine++) {
		struct cs_etm_totals totals = decode((struct cs_etm_session_opts){
			.samples = CS_ETM_SAMPLE_LOSS, .engine = engine });

		assert_int_equal(totals.instructions, 2);
		assert_int_equal(totals.lost_bytes + samples.nr, 0);
	}
}

static void a_barrier_at_the_end_is_a_loss_too(void **state)
{
	byte_array frames = {};

	(void)state;
	start(0);
	turn(0, 1);
	bytes__append_frames(&frames, traces);
	bytes__append_barrier(&frames);
	made__add(&made, 0, &frames, SECOND, 0);
	array__free(&frames);
	decode_ranges();
	assert_int_equal(samples.nr, 2);
	assert_int_equal(samples.items[1].loss, CS_ETM_LOSS_TRUNCATED);
}

static void half_a_packet_at_the_end_is_accounted_for(void **state)
{
	struct cs_etm_totals totals;

	(void)state;
	start(0);
	stamp(0, 100);
	traces[0].nr--;
	drain(0, SECOND, 0);
	totals = decode_ranges();
	assert_int_equal(totals.native_bytes, totals.trace_bytes);
}

static void aarch32_is_handed_over_and_back_at_any_place_in_a_job(void **state)
{
	static const char a32[] = "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0\x04\x82\0\x10\0\0\x20";
	struct region loop = { .start = 0x2000 };

	(void)state;
	bytes__append(&loop.bytes, "\0\0\xa0\xe1\0\0\xa0\xe1\xfc\xff\xff\xea", 12);
	assert_int_equal(array__push(&machine.regions, loop), 0);
	for (size_t turns = JOB_SIZE - 160; turns < JOB_SIZE + 8; turns += 3) {
		struct cs_etm_totals totals;

		start(0);
		turn(0, turns);
		bytes__append(&traces[0], a32, sizeof(a32) - 1);
		turn(0, 100);
		for (int i = 0; i < 20; i++) {
			start(0);
			turn(0, 4000);
		}
		drain(0, SECOND, 0);
		totals = decode((struct cs_etm_session_opts){});
		assert_int_equal(totals.instructions, 2 * turns + 3 * 100ull + 2 * 80000ull);
		assert_int_equal(totals.lost_bytes, 0);
		made__free(&made);
	}
}

/* Each CPU has a sync point every 1000 bytes. Returns the instructions. */
static uint64_t append_framed_turns(byte_array *frames, size_t turns)
{
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		traces[cpu].nr = 0;
		for (size_t done = 0; done < turns; done += 1000) {
			start(cpu);
			turn(cpu, min_u64(turns - done, 1000));
		}
	}
	bytes__append_frames(frames, traces);
	return 2 * turns * MADE_CPUS;
}

static void a_job_reads_ahead_only_as_far_as_a_barrier(void **state)
{
	(void)state;
	for (size_t turns = JOB_SIZE * 2 / 5; turns < JOB_SIZE / 2; turns += 97) {
		byte_array frames = {};
		uint64_t instructions = append_framed_turns(&frames, turns);

		bytes__append_barrier(&frames);
		instructions += append_framed_turns(&frames, JOB_SIZE);
		made__add(&made, 0, &frames, SECOND, 0);
		array__free(&frames);
		assert_int_equal(decode((struct cs_etm_session_opts){}).instructions, instructions);
		made__free(&made);
	}
}

static void an_address_that_was_confirmed_cannot_change_unnoticed(void **state)
{
	struct region branch = { .start = 0x1100 }; /* b.ne */

	(void)state;
	bytes__append(&branch.bytes, "\x01\0\0\x54", 4);
	assert_int_equal(array__push(&machine.regions, branch), 0);
	start(0);
	bytes__append(&traces[0], "\x95\x40\xf6\x95\x41\x95\0\xf7", 8);
	drain(0, SECOND, 0);
	decode_ranges();
	assert_int_equal(samples.nr, 2);
	assert_int_equal(samples.items[1].loss, CS_ETM_LOSS_BAD_PACKET);
}

static int add_up(void *total, const struct cs_etm_count *count)
{
	*(uint64_t *)total += count->count * count->instructions;
	return 0;
}

/* A row of branches, each to the next instruction but one, that the first store cannot hold. */
static void code_that_outgrows_the_store_is_counted_exactly(void **state)
{
	const uint32_t nr_branches = 9 << 17, laps = 2, skip = htole32(0x14000002);
	struct region row = { .start = 0x100000 };
	struct cs_etm_session *session;
	uint64_t counted = 0;

	(void)state;
	for (uint32_t i = 0; i < 2 * nr_branches + 1024; i++)
		bytes__append(&row.bytes, &skip, sizeof(skip));
	assert_int_equal(array__push(&machine.regions, row), 0);
	for (uint32_t lap = 0; lap < laps; lap++) {
		for (uint32_t done = 0; done < nr_branches; done += 3 * 4096) {
			uint32_t address = row.start + 8 * done;

			start(0);
			bytes__append(&traces[0],
				      (uint8_t[]){ 0x9a, 0, (address >> 9) & 0x7f, address >> 16,
						   address >> 24 },
				      5);
			for (int i = 0; i < 4096; i++)
				bytes__append(&traces[0], "\xff", 1);
		}
	}
	drain(0, SECOND, 0);
	session = made__decode(&made, (struct cs_etm_session_opts){ .count = true, .jobs = 2 });
	assert_int_equal(cs_etm_session__counts(session, add_up, &counted), 0);
	assert_int_equal(cs_etm_session__totals(session)->instructions, laps * nr_branches);
	assert_int_equal(counted, laps * nr_branches);
	cs_etm_session__delete(session);
}

/* Each of the rest takes minutes if time is quadratic. */
static void many_barriers(void **state)
{
	byte_array frames = {};

	(void)state;
	start(0);
	turn(0, 10); /* four frames with the barrier, so that no job ends with one */
	for (int i = 0; i < 100000; i++) {
		bytes__append_barrier(&frames);
		bytes__append_frames(&frames, traces);
	}
	made__add(&made, 0, &frames, SECOND, 0);
	array__free(&frames);
	assert_int_equal(decode((struct cs_etm_session_opts){}).instructions, 2000000);
}

static void many_empty_aux_records(void **state)
{
	(void)state;
	for (int i = 0; i < 200000; i++)
		drain(0, SECOND + i, PERF_AUX_FLAG_TRUNCATED);
	decode_ranges();
	assert_int_equal(samples.nr, 200000);
}

static void many_packets_with_no_timestamp(void **state)
{
	(void)state;
	machine.unit = unit_with(UNIT_ETE | UNIT_TIMESTAMPS | UNIT_CYCLE_COUNTS);
	start(0);
	for (int i = 0; i < 300000; i++)
		bytes__append(&traces[0], "\xf7\x11", 2);
	drain(0, SECOND, 0);
	assert_int_equal(decode((struct cs_etm_session_opts){}).instructions, 600000);
}

static void aux_records_wait_for_bytes_that_are_still_to_come(void **state)
{
	struct cs_etm_session *session;

	(void)state;
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		start(cpu);
		turn(cpu, 5 * JOB_SIZE);
		stamp(cpu, SECOND);
		drain(cpu, 2 * SECOND, 0);
	}
	made.streamed = true;
	session = made__decode(&made, (struct cs_etm_session_opts){ .jobs = 2 });
	assert_int_equal(cs_etm_session__totals(session)->instructions,
			 MADE_CPUS * 2 * 5 * JOB_SIZE);
	assert_int_equal(cs_etm_session__totals(session)->lost_bytes, 0);
	cs_etm_session__delete(session);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(skipping_leaves_the_last_instructions_of_all_cpus),
		TEST(a_damaged_timestamp_spoils_no_later_time),
		TEST(nor_holds_up_its_cpu_for_long),
		TEST(timestamps_are_not_on_a_clock_that_was_chosen),
		TEST(trace_whose_aux_record_was_lost_is_decoded),
		TEST(a_trbe_loses_what_follows_its_bytes),
		TEST(padding_before_the_first_sync_is_no_loss),
		TEST(a_barrier_at_the_end_is_a_loss_too),
		TEST(half_a_packet_at_the_end_is_accounted_for),
		TEST(aarch32_is_handed_over_and_back_at_any_place_in_a_job),
		TEST(a_job_reads_ahead_only_as_far_as_a_barrier),
		TEST(an_address_that_was_confirmed_cannot_change_unnoticed),
		TEST(aux_records_wait_for_bytes_that_are_still_to_come),
		TEST(code_that_outgrows_the_store_is_counted_exactly),
		TEST(many_barriers),
		TEST(many_empty_aux_records),
		TEST(many_packets_with_no_timestamp),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

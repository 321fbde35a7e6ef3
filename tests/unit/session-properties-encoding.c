// SPDX-License-Identifier: GPL-2.0
/* Samples that workers place and encode are those that are made range by range, in the same order. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include "tests/support/example.h"

#include <cmocka.h>

#define STOPPED 7
#define NR_THREAD_IDS 3

/* A sample as a record. Its branches follow. */
struct record {
	uint64_t ip, period, position, time, trace_time, ipc_instructions, ipc_cycles;
	uint32_t type, flags, cpu, tid, isa, insn_size, space, nr_branches;
};

struct host {
	byte_array written;
	size_t limit; /* if set, a write past so many bytes fails */
	atomic_bool writing;
	bool overlapped, stopped, went_on;
	pthread_t thread;
	uint64_t nr_shown;
	uint64_t first_stack[NR_THREAD_IDS]; /* by thread, the ip of the first that was shown */
};

static size_t encode(void *context, const struct cs_etm_sample *sample, void *out)
{
	struct record *record = out;
	size_t size = sample->nr_branches * sizeof(*sample->branches);

	(void)context;
	*record = (struct record){ sample->ip,	       sample->period,	   sample->position,
				   sample->time,       sample->trace_time, sample->ipc_instructions,
				   sample->ipc_cycles, sample->type,	   sample->flags,
				   sample->cpu,	       sample->tid,	   sample->isa,
				   sample->insn_size,  sample->space,	   sample->nr_branches };
	if (size)
		memcpy(record + 1, sample->branches, size);
	return sizeof(*record) + size;
}

static size_t record_size(const struct record *record)
{
	return sizeof(*record) + record->nr_branches * sizeof(struct cs_etm_branch);
}

#define records_for_each(record, bytes)                          \
	for (struct record * (record) = (void *)(bytes)->items;  \
	     (uint8_t *)(record) < (bytes)->items + (bytes)->nr; \
	     (record) = (void *)((uint8_t *)(record) + record_size(record)))

static int write_records(void *context, const void *records, size_t size)
{
	struct host *host = context;

	if (atomic_exchange(&host->writing, true))
		host->overlapped = true;
	host->went_on |= host->stopped;
	bytes__append(&host->written, records, size);
	host->stopped = host->limit && host->written.nr > host->limit;
	host->writing = false;
	return host->stopped ? STOPPED : 0;
}

static int write_at_once(void *context, const struct cs_etm_sample *sample)
{
	static uint64_t record[CS_ETM_MAX_RECORD_SIZE / sizeof(uint64_t)];

	if (sample->type == CS_ETM_SAMPLE_RANGE)
		return 0;
	return write_records(context, record, encode(NULL, sample, record));
}

static int show(void *context, const struct cs_etm_sample *sample)
{
	struct host *host = context;

	assert_true(pthread_equal(pthread_self(), host->thread));
	host->nr_shown++;
	if (sample->nr_branches && (uint32_t)sample->tid < NR_THREAD_IDS &&
	    !host->first_stack[sample->tid])
		host->first_stack[sample->tid] = sample->ip;
	return 0;
}

static bool wants_thread_1(void *context, int32_t pid, int32_t tid, int32_t cpu)
{
	(void)context;
	(void)pid;
	(void)cpu;
	return tid == 1;
}

static struct cs_etm_session_opts opts_for(size_t seed, struct host *host)
{
	static const uint64_t periods[] = { 13, 97, 5003 };

	return (struct cs_etm_session_opts){
		.samples = CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_LOSS,
		.period = periods[seed / 2 % 3],
		.branch_depth = seed % 7 ? 3 * seed : 0,
		.window = seed % 3 == 1 ? CS_ETM_WINDOW_FRESH : CS_ETM_WINDOW_LAST,
		.wants = seed % 5 == 4 ? wants_thread_1 : NULL,
		.context = host,
		.on_sample = write_at_once,
	};
}

static struct cs_etm_session_opts encoding_opts_for(size_t seed, struct host *host, uint32_t jobs)
{
	struct cs_etm_session_opts opts = opts_for(seed, host);

	host->thread = pthread_self();
	opts.jobs = jobs;
	opts.on_sample = show;
	opts.output_context = host;
	opts.encode = encode;
	opts.write = write_records;
	return opts;
}

/* Returns how often trace stopped without a loss. */
static uint64_t decode(size_t seed, struct cs_etm_session_opts opts)
{
	struct cs_etm_session *session = made__decode(&examples[seed].made, opts);
	uint64_t gaps = cs_etm_session__loss(session, CS_ETM_LOSS_NONE)->gaps;

	cs_etm_session__delete(session);
	return gaps;
}

static void assert_same_bytes(const byte_array *a, const byte_array *b)
{
	assert_true(a->nr > 0);
	assert_int_equal(a->nr, b->nr);
	assert_true(!memcmp(a->items, b->items, a->nr));
}

static void assert_first_stacks_were_shown(struct host *host)
{
	bool seen[NR_THREAD_IDS] = {};

	records_for_each(record, &host->written) {
		if (!record->nr_branches || record->tid >= NR_THREAD_IDS || seen[record->tid])
			continue;
		seen[record->tid] = true;
		assert_int_equal(record->ip, host->first_stack[record->tid]);
	}
}

static void workers_write_what_a_callback_gets(void **state)
{
	uint64_t nr_samples = 0, nr_shown = 0;

	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct host called = {};
		uint64_t nr = 0;

		decode(seed, opts_for(seed, &called));
		records_for_each(record, &called.written)
			nr += record->type != CS_ETM_SAMPLE_LOSS;
		for (uint32_t jobs = 1; jobs <= 3; jobs += 2) {
			struct host host = {};
			struct cs_etm_session *session = made__decode(
				&examples[seed].made, encoding_opts_for(seed, &host, jobs));

			assert_int_equal(cs_etm_session__totals(session)->samples, nr);
			assert_same_bytes(&host.written, &called.written);
			assert_false(host.overlapped);
			assert_first_stacks_were_shown(&host);
			cs_etm_session__delete(session);
			nr_samples += nr;
			nr_shown += host.nr_shown;
			array__free(&host.written);
		}
		array__free(&called.written);
	}
	/* Trace with cycle counts, and each thread's start, are not left to workers. */
	assert_true(nr_shown < nr_samples * 3 / 4);
}

/* Where CPUs share a thread, its position and time depend on how finely they are merged. */
static byte_array of_cpu(const byte_array *written, uint32_t cpu, bool merged)
{
	byte_array own = {};

	records_for_each(record, written) {
		if (merged)
			record->position = record->time = 0;
		if (record->cpu == cpu)
			bytes__append(&own, record, record_size(record));
	}
	return own;
}

static void spans_give_what_ranges_do(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct host spans = {}, ranges = {};
		struct cs_etm_session_opts opts = opts_for(seed, &spans);
		uint64_t gaps;

		opts.wants = NULL;
		gaps = decode(seed, opts);
		opts.context = &ranges;
		opts.samples |= CS_ETM_SAMPLE_RANGE;
		assert_int_equal(decode(seed, opts), gaps);
		for (uint32_t cpu = 0; cpu < MADE_CPUS; cpu++) {
			byte_array ours = of_cpu(&spans.written, cpu, seed & 9);
			byte_array theirs = of_cpu(&ranges.written, cpu, seed & 9);

			assert_same_bytes(&ours, &theirs);
			array__free(&ours);
			array__free(&theirs);
		}
		array__free(&spans.written);
		array__free(&ranges.written);
	}
}

static void a_failed_write_is_the_last_and_stops_decoding(void **state)
{
	(void)state;
	for (uint32_t jobs = 1; jobs <= 3; jobs++) {
		struct host host = { .limit = 300000 };
		struct cs_etm_session *session =
			made__open(&examples[1].made, encoding_opts_for(1, &host, jobs));

		assert_int_equal(cs_etm_session__flush(session, true), STOPPED);
		assert_true(cs_etm_session__progress(session) <
			    cs_etm_session__totals(session)->aux_bytes);
		assert_int_equal(cs_etm_session__write(session, &host, 8), STOPPED);
		cs_etm_session__delete(session);
		assert_false(host.went_on);
		array__free(&host.written);
	}
}

static void the_hosts_records_keep_their_places(void **state)
{
	struct record before = { .ip = 1 }, after = { .ip = 2 };
	struct host host = {}, samples = {};
	struct cs_etm_session *session =
		made__open(&examples[2].made, encoding_opts_for(2, &host, 2));
	byte_array expected = {};

	(void)state;
	assert_int_equal(cs_etm_session__write(session, &before, sizeof(before)), 0);
	assert_int_equal(cs_etm_session__write(session, &before, 12), -EINVAL);
	assert_int_equal(cs_etm_session__flush(session, true), 0);
	assert_int_equal(cs_etm_session__write(session, &after, sizeof(after)), 0);
	assert_int_equal(cs_etm_session__flush(session, true), 0);
	cs_etm_session__delete(session);

	decode(2, opts_for(2, &samples));
	bytes__append(&expected, &before, sizeof(before));
	bytes__append(&expected, samples.written.items, samples.written.nr);
	bytes__append(&expected, &after, sizeof(after));
	assert_same_bytes(&host.written, &expected);
	array__free(&expected);
	array__free(&samples.written);
	array__free(&host.written);
}

static void encoding_needs_a_way_to_write(void **state)
{
	struct cs_etm_session_opts opts = { .size = sizeof(opts), .encode = encode };
	struct cs_etm_session *session;

	(void)state;
	assert_int_equal(cs_etm_session__new(&opts, &session), -EINVAL);
	opts.encode = NULL;
	assert_int_equal(cs_etm_session__new(&opts, &session), 0);
	assert_int_equal(cs_etm_session__write(session, &opts, 8), -EINVAL);
	cs_etm_session__delete(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(workers_write_what_a_callback_gets),
		cmocka_unit_test(spans_give_what_ranges_do),
		cmocka_unit_test(a_failed_write_is_the_last_and_stops_decoding),
		cmocka_unit_test(the_hosts_records_keep_their_places),
		cmocka_unit_test(encoding_needs_a_way_to_write),
	};

	return cmocka_run_group_tests(tests, examples__make, examples__free);
}

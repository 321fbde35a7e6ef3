// SPDX-License-Identifier: GPL-2.0
/* What holds of any trace: of several jobs, on two CPUs, framed or not, with AArch32, damaged. */
#include <setjmp.h>
#include <stdarg.h>

#include "tests/support/example.h"

#include <cmocka.h>

#define EXCEPTION_FLAGS (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT)

static uint64_t mix(uint64_t a, uint64_t b)
{
	uint64_t hash = hash_pair(a, b);

	return hash_pair(hash ^ hash >> 31, a);
}

/* All that does not depend on which other samples were asked for. */
static uint64_t digest(const struct cs_etm_sample *sample)
{
	uint64_t hash = mix(mix(sample->ip, sample->addr),
			    mix(sample->tid, sample->flags & ~CS_ETM_FLAG_IN_TX));

	for (uint32_t i = 0; i < sample->nr_branches; i++)
		hash = mix(hash, mix(sample->branches[i].from, sample->branches[i].to));
	return mix(hash, sample->trace_time);
}

static void decode(const struct example *example, struct cs_etm_session_opts opts)
{
	cs_etm_session__delete(made__decode(&example->made, opts));
}

struct walk {
	ARRAY(uint64_t) digests[MADE_CPUS]; /* of each instruction */
	size_t checked[MADE_CPUS];
};

static int note_instruction(void *context, const struct cs_etm_sample *sample)
{
	if (sample->type == CS_ETM_SAMPLE_RANGE)
		return 0;
	return array__push(&((struct walk *)context)->digests[sample->cpu], digest(sample));
}

static int check_instruction(void *context, const struct cs_etm_sample *sample)
{
	struct walk *walk = context;
	size_t nth = walk->checked[sample->cpu] += sample->period;

	assert_in_range(nth, 1, walk->digests[sample->cpu].nr);
	assert_int_equal(digest(sample), walk->digests[sample->cpu].items[nth - 1]);
	return 0;
}

static void sparse_samples_are_those_of_a_dense_walk(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct walk walk = {};
		/* With ranges, none is passed over. */
		struct cs_etm_session_opts opts = { .samples = CS_ETM_SAMPLE_INSTRUCTIONS |
							       CS_ETM_SAMPLE_RANGE,
						    .branch_depth = 5,
						    .jobs = 1,
						    .on_sample = note_instruction,
						    .context = &walk };

		decode(&examples[seed], opts);
		opts.samples = CS_ETM_SAMPLE_INSTRUCTIONS;
		opts.on_sample = check_instruction;
		opts.period = 7 + 31 * seed;
		decode(&examples[seed], opts);
		for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
			assert_true(walk.checked[cpu] > 10000);
			assert_true(walk.digests[cpu].nr - walk.checked[cpu] < opts.period);
			array__free(&walk.digests[cpu]);
		}
	}
}

/* Sums that come out the same however straight code is cut into runs. */
struct sums {
	uint64_t instructions, runs, branches;
};

static int sum_sample(void *context, const struct cs_etm_sample *sample)
{
	struct sums *sums = context;

	if (sample->type == CS_ETM_SAMPLE_RANGE) {
		sums->instructions += sample->period;
		sums->runs += mix(sample->addr, 0) - mix(sample->ip, 0);
	} else if (sample->ip && sample->addr && !(sample->flags & EXCEPTION_FLAGS)) {
		sums->branches += mix(sample->ip, sample->addr);
	}
	return 0;
}

static int sum_count(void *context, const struct cs_etm_count *count)
{
	struct sums *sums = context;

	if (count->type == CS_ETM_COUNT_RUN) {
		sums->instructions += count->count * count->instructions;
		sums->runs += count->count * (mix(count->to + 4, 0) - mix(count->from, 0));
	} else if (count->to_binary) {
		sums->branches += count->count * mix(count->from, count->to);
	}
	return 0;
}

static void counts_are_the_sums_of_samples(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		/* Following calls cuts sequences into parts. */
		struct cs_etm_session_opts opts = { .count = true,
						    .jobs = 1 + seed % 3,
						    .follow_calls = seed % 5 < 2 };
		struct cs_etm_session *session = made__decode(&examples[seed].made, opts);
		struct sums counted = {}, sampled = {};

		assert_int_equal(cs_etm_session__counts(session, sum_count, &counted), 0);
		assert_int_equal(counted.instructions,
				 cs_etm_session__totals(session)->instructions);
		cs_etm_session__delete(session);
		decode(&examples[seed],
		       (struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_RANGE |
								CS_ETM_SAMPLE_BRANCH,
						     .jobs = 1,
						     .on_sample = sum_sample,
						     .context = &sampled });
		assert_int_equal(counted.instructions, sampled.instructions);
		assert_int_equal(counted.runs, sampled.runs);
		/* Only counts have the branch to an address that damage made up. */
		if (!(seed & 2))
			assert_int_equal(counted.branches, sampled.branches);
	}
}

static int chain(void *context, const struct cs_etm_sample *sample)
{
	uint64_t *hash = context;

	*hash = mix(mix(*hash, digest(sample)), mix(sample->period, sample->time + sample->loss));
	return 0;
}

static void any_number_of_threads_gives_the_same(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct cs_etm_totals totals[3];
		uint64_t hashes[3] = {};

		for (size_t i = 0; i < ARRAY_SIZE(hashes); i++) {
			struct cs_etm_session *session = made__decode(
				&examples[seed].made,
				(struct cs_etm_session_opts){
					.samples = CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_LOSS,
					.period = 100,
					.branch_depth = 8,
					.jobs = 1 + i,
					.on_sample = chain,
					.context = &hashes[i] });

			totals[i] = *cs_etm_session__totals(session);
			cs_etm_session__delete(session);
			assert_int_equal(hashes[i], hashes[0]);
			assert_memory_equal(&totals[i], &totals[0],
					    offsetof(struct cs_etm_totals, clock));
		}
	}
}

/* Those before the first ID, and the junk under the null ID. No engine gets them. */
static size_t count_ownerless(const byte_array *frames)
{
	struct deframer deframer = { .id = NR_TRACE_IDS - 1 };
	size_t nr;

	for (size_t at = 0, used; at < frames->nr; at += used)
		REQUIRE(deframer__split(&deframer, frames->items + at, frames->nr - at, &used) >=
			0);
	nr = deframer.streams[NR_TRACE_IDS - 1].nr + deframer.streams[NULL_TRACE_ID].nr;
	deframer__free(&deframer);
	return nr;
}

static void every_byte_is_accounted_for(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct made *made = &examples[seed].made;
		struct cs_etm_session *session =
			made__decode(made, (struct cs_etm_session_opts){ .jobs = 1 });
		const struct cs_etm_totals *totals = cs_etm_session__totals(session);
		const struct cs_etm_loss *loss;
		uint64_t lost = 0, ownerless = seed & 1 ? count_ownerless(&made->rings[0]) : 0;

		for (size_t i = 0; (loss = cs_etm_session__loss(session, i)); i++)
			lost += loss->bytes;
		loss = cs_etm_session__loss(session, CS_ETM_LOSS_UNKNOWN_SOURCE);
		assert_int_equal(totals->lost_bytes, lost);
		assert_true(lost < totals->trace_bytes);
		assert_int_equal(totals->native_bytes + totals->opencsd_bytes + loss->bytes +
					 ownerless,
				 totals->trace_bytes);
		if (!(seed & 1))
			assert_int_equal(totals->trace_bytes,
					 made->rings[0].nr + made->rings[1].nr);
		cs_etm_session__delete(session);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sparse_samples_are_those_of_a_dense_walk),
		cmocka_unit_test(counts_are_the_sums_of_samples),
		cmocka_unit_test(any_number_of_threads_gives_the_same),
		cmocka_unit_test(every_byte_is_accounted_for),
	};

	return cmocka_run_group_tests(tests, examples__make, examples__free);
}

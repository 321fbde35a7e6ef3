// SPDX-License-Identifier: GPL-2.0
/* The instructions and cycles that samples carry add up to the same, however sparse the samples are. */
#include <setjmp.h>
#include <stdarg.h>

#include "tests/support/example.h"

#include <cmocka.h>

#define DENSE 13
#define SPARSE (DENSE * 40ul)

struct sum {
	uint64_t instructions, cycles;
};

/* Of one CPU: the sum so far, and what it was at each multiple of SPARSE instructions. */
struct sums {
	uint64_t period, sampled;
	struct sum now;
	ARRAY(struct sum) then;
};

static int add_up(void *context, const struct cs_etm_sample *sample)
{
	struct sums *sums = context;

	if (sample->cpu || sample->period != sums->period)
		return 0;
	sums->now.instructions += sample->ipc_instructions;
	sums->now.cycles += sample->ipc_cycles;
	sums->sampled += sample->period;
	return sums->sampled % SPARSE ? 0 : array__push(&sums->then, sums->now);
}

static struct sums decode(const struct made *made, uint64_t period)
{
	struct sums sums = { .period = period };
	struct cs_etm_session_opts opts = { .samples = CS_ETM_SAMPLE_INSTRUCTIONS,
					    .period = period,
					    .context = &sums,
					    .on_sample = add_up };
	struct cs_etm_session *session = made__decode(made, opts);

	assert_true(cs_etm_session__loss(session, CS_ETM_LOSS_NONE)->gaps > 100);
	cs_etm_session__delete(session);
	return sums;
}

static void no_count_is_lost_at_a_gap(void **state)
{
	(void)state;
	/* Every fifth has cycle counts. */
	for (size_t seed = 0; seed < NR_SEEDS; seed += 5) {
		struct sums dense = decode(&examples[seed].made, DENSE);
		struct sums sparse = decode(&examples[seed].made, SPARSE);

		assert_true(sparse.now.cycles > 0);
		assert_int_equal(dense.then.nr, sparse.then.nr);
		for (size_t i = 0; i < sparse.then.nr; i++) {
			assert_int_equal(dense.then.items[i].cycles, sparse.then.items[i].cycles);
			assert_int_equal(dense.then.items[i].instructions,
					 sparse.then.items[i].instructions);
		}
		array__free(&dense.then);
		array__free(&sparse.then);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(no_count_is_lost_at_a_gap) };

	return cmocka_run_group_tests(tests, examples__make, examples__free);
}

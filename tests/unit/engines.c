// SPDX-License-Identifier: GPL-2.0
/* Both engines against the truth of random runs, and against each other. */
#include <setjmp.h>
#include <stdarg.h>

#include "tests/support/random-run.h"

#include <cmocka.h>

#define WHOLE 100000 /* bytes, more than any trace here has */

static const char *const names[] = { "native", "native, plain path", "OpenCSD" };

static void check(struct random_run *run, enum test_engine engine, size_t cut, size_t piece,
		  uint64_t seed)
{
	char *text = machine__decode(&run->machine, engine, &run->trace, cut, piece);

	if (!texts_agree("expected", run->truth, names[engine], text))
		fail_msg("seed %d, cut at %zu, pieces of %zu", (int)seed, cut, piece);
	free(text);
}

static void each_engine_gives_the_truth(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 3 * (UNIT_COMMON_OPTIONS + 1); seed++) {
		struct random_run run;

		random_run__init(&run, seed, seed & UNIT_COMMON_OPTIONS, 2000);
		for (enum test_engine engine = 0; engine < ARRAY_SIZE(names); engine++)
			check(&run, engine, 0, WHOLE, seed);
		random_run__free(&run);
	}
}

/* Each of these with any of the common options. */
static const unsigned int rare_options[] = {
	UNIT_AARCH32,
	UNIT_M_PROFILE,
	UNIT_RARE_PACKETS | UNIT_ETE,
	UNIT_Q,
	UNIT_SPECULATION,
	UNIT_SPECULATION | UNIT_M_PROFILE,
	UNIT_SPECULATION | UNIT_Q | UNIT_RARE_PACKETS | UNIT_ETE | UNIT_AARCH32,
};

static bool opencsd_decodes(unsigned int options)
{
	bool stack = options & UNIT_RETURN_STACK, speculation = options & UNIT_SPECULATION;

	if (options & (UNIT_Q | UNIT_RARE_PACKETS))
		return !stack && !speculation;
	return !speculation || !(stack || options & UNIT_M_PROFILE);
}

static void so_do_they_of_the_rest_of_the_protocol(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 32 * ARRAY_SIZE(rare_options); seed++) {
		uint64_t random = seed;
		unsigned int options = rare_options[seed % ARRAY_SIZE(rare_options)] |
				       random_below(&random, UNIT_COMMON_OPTIONS + 1);
		struct random_run run;

		random_run__init(&run, seed, options, 1000);
		check(&run, ENGINE_NATIVE_PLAIN, 0, WHOLE, seed);
		check(&run, ENGINE_NATIVE, 0, WHOLE, seed);
		check(&run, ENGINE_NATIVE, 0, 1 + seed, seed);
		if (opencsd_decodes(options))
			check(&run, ENGINE_OPENCSD, 0, WHOLE, seed);
		random_run__free(&run);
	}
}

static void no_packet_is_doubled_or_lost_at_any_cut(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 16; seed++) {
		struct random_run run;

		random_run__init(&run, seed, seed, 60);
		for (size_t cut = 0; cut <= run.trace.nr; cut++) {
			check(&run, ENGINE_NATIVE, cut, WHOLE, seed);
			check(&run, ENGINE_OPENCSD, cut, WHOLE, seed);
		}
		random_run__free(&run);
	}
}

/* The traces are longer than what the reference engine holds back. */
static void nor_in_pieces_of_any_size(void **state)
{
	(void)state;
	for (size_t piece = 1; piece < 64; piece++) {
		struct random_run run;

		random_run__init(&run, piece, piece, 3000);
		check(&run, ENGINE_NATIVE, 0, piece, piece);
		check(&run, ENGINE_OPENCSD, 0, piece, piece);
		random_run__free(&run);
	}
}

/* A draft cannot know the level before its first, and so the texts must do without. */
static char *without_previous_levels(char *text)
{
	for (char *at = text; (at = strstr(at, " after ")); at++)
		memset(at + 1, ' ', strstr(at, " view") - at - 1);
	normalize_packets(text);
	return text;
}

static void drafts_join_up_to_the_whole(void **state)
{
	size_t nr_drafts = 0, nr_seamless = 0;

	(void)state;
	for (uint64_t seed = 0; seed < 400; seed++) {
		uint64_t random = seed;
		struct random_run run;
		char *whole, *joined;

		random_run__init(&run, seed, seed & UNIT_COMMON_OPTIONS, 4000);
		for (uint64_t i = 0; i < seed % 3 * 10; i++)
			run.trace.items[random_below(&random, run.trace.nr)] =
				random_below(&random, 256);
		whole = machine__decode(&run.machine, ENGINE_NATIVE_PLAIN, &run.trace, 0, WHOLE);
		joined =
			machine__decode(&run.machine, ENGINE_DRAFTS, &run.trace, 0, 100 + 3 * seed);
		if (!texts_agree("whole", without_previous_levels(whole), "drafts",
				 without_previous_levels(joined)))
			fail_msg("seed %d", (int)seed);
		nr_drafts += run.machine.nr_drafts;
		nr_seamless += run.machine.nr_seamless;
		free(whole);
		free(joined);
		random_run__free(&run);
	}
	assert_in_range(nr_seamless, nr_drafts / 2, nr_drafts - 100);
}

static void engines_date_a_context_by_the_same_timestamp(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 16; seed++) {
		struct random_run run;
		char *dated;

		random_run__init(&run, seed, seed | UNIT_TIMESTAMPS, 3000);
		run.machine.dated_views = true;
		dated = machine__decode(&run.machine, ENGINE_NATIVE_PLAIN, &run.trace, 0, WHOLE);
		assert_true(strcmp(dated, run.truth));
		free(run.truth);
		run.truth = dated;
		check(&run, ENGINE_NATIVE, 0, 1 + 5 * seed, seed);
		check(&run, ENGINE_OPENCSD, 0, 1 + 5 * seed, seed);
		random_run__free(&run);
	}
}

static void a_cut_trace_gives_a_start_of_the_truth(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct random_run run;

		random_run__init(&run, seed, 2 * seed, 60);
		for (; run.trace.nr >= 12; run.trace.nr--) {
			char *text =
				machine__decode(&run.machine, ENGINE_NATIVE, &run.trace, 0, WHOLE);

			assert_memory_equal(text, run.truth, strlen(text));
			free(run.truth);
			run.truth = text;
			check(&run, ENGINE_OPENCSD, 0, WHOLE, seed);
		}
		random_run__free(&run);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_engine_gives_the_truth),
		cmocka_unit_test(so_do_they_of_the_rest_of_the_protocol),
		cmocka_unit_test(no_packet_is_doubled_or_lost_at_any_cut),
		cmocka_unit_test(nor_in_pieces_of_any_size),
		cmocka_unit_test(drafts_join_up_to_the_whole),
		cmocka_unit_test(engines_date_a_context_by_the_same_timestamp),
		cmocka_unit_test(a_cut_trace_gives_a_start_of_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

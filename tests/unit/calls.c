// SPDX-License-Identifier: GPL-2.0
/* The session's call stacks: whose they are, and that digests do what single branches do. */
#include <setjmp.h>
#include <stdarg.h>

#include <cs-etm/call-stack.h>

#include "tests/support/encoder.h"
#include "tests/support/made-recording.h"
#include "tests/support/random-run.h"

#include <cmocka.h>

#define NR_SEEDS 12
#define TRACE_ON 0x04
#define OVERFLOW "\x00\x05"
#define SVC_EXCEPTION 2
#define NO_ID 0xff

/* outer: bl inner; bl inner; inner: svc 0; b . */
#define OUTER 0x1000
#define INNER 0x1008
#define CODE "\x02\0\0\x94\x01\0\0\x94\x01\0\0\xd4\0\0\0\x14"

struct story {
	struct machine machine;
	struct made made;
	struct encoder encoder;
	uint64_t time;
	struct cs_etm_call_stack *stack; /* thread 1's, as a program would keep it */
	uint32_t last_depth[MADE_CPUS];
};

static void story__init(struct story *story)
{
	struct region region = { .start = OUTER };

	*story = (struct story){ .machine.unit = unit_with(UNIT_ETE) };
	story->made.machine = &story->machine;
	bytes__append(&region.bytes, CODE, sizeof(CODE) - 1);
	REQUIRE(!array__push(&story->machine.regions, region));
	REQUIRE(!cs_etm_call_stack__new(&story->stack));
}

static void story__free(struct story *story)
{
	cs_etm_call_stack__delete(story->stack);
	array__free(&story->encoder.bytes);
	made__free(&story->made);
	machine__free(&story->machine);
}

/* Thread 0 is the idle task, and runs in the kernel. */
static void start(struct story *story, uint8_t tid, uint64_t address, const char *atoms)
{
	const uint8_t context[] = { 0x81, tid == NO_ID ? 0x30 : 0xb0 | !tid, tid, 0, 0, 0 };

	encoder__async(&story->encoder);
	encoder__info(&story->encoder, 0);
	encoder__byte(&story->encoder, TRACE_ON);
	bytes__append(&story->encoder.bytes, context, tid == NO_ID ? 2 : sizeof(context));
	encoder__address(&story->encoder, address, FORM_LONG64, NULL);
	encoder__atoms(&story->encoder, atoms);
}

static void call_the_kernel(struct story *story)
{
	encoder__exception(&story->encoder, SVC_EXCEPTION, false);
	encoder__address(&story->encoder, INNER + 4, FORM_LONG64, NULL);
}

static void drain(struct story *story, int cpu)
{
	made__add(&story->made, cpu, &story->encoder.bytes, story->time += 1000, MADE_RAW);
	story->encoder.bytes.nr = 0;
}

static int follow(void *context, const struct cs_etm_sample *sample)
{
	struct story *story = context;

	if (sample->type == CS_ETM_SAMPLE_RANGE)
		story->last_depth[sample->cpu] = sample->depth;
	if (sample->tid != 1)
		return 0;
	assert_int_equal(cs_etm_call_stack__depth(story->stack), sample->depth);
	return cs_etm_call_stack__follow(story->stack, sample) < 0;
}

static void tell(struct story *story)
{
	cs_etm_session__delete(made__decode(
		&story->made,
		(struct cs_etm_session_opts){ .context = story,
					      .on_sample = follow,
					      .samples = CS_ETM_SAMPLE_RANGE |
							 CS_ETM_SAMPLE_BRANCH | CS_ETM_SAMPLE_LOSS,
					      .follow_calls = true }));
}

static void each_cpu_has_its_own_idle_task(void **state)
{
	struct story story;

	(void)state;
	story__init(&story);
	start(&story, 0, OUTER, "EE");
	drain(&story, 0);
	start(&story, 0, INNER + 4, "E");
	drain(&story, 1);
	start(&story, 0, INNER + 4, "E");
	drain(&story, 0);
	tell(&story);
	assert_int_equal(story.last_depth[0], 1);
	assert_int_equal(story.last_depth[1], 0);
	story__free(&story);
}

/* Thread 1 stops in a call, trace is lost while thread 2 runs, and thread 1 comes back. */
static size_t depth_after_a_loss(uint64_t resumption, const char *atoms)
{
	struct story story;
	size_t depth;

	story__init(&story);
	start(&story, 1, OUTER, "E");
	call_the_kernel(&story);
	drain(&story, 0);
	start(&story, 2, INNER + 4, "E");
	bytes__append(&story.encoder.bytes, OVERFLOW, 2);
	drain(&story, 1);
	start(&story, 1, resumption, atoms);
	drain(&story, 0);
	tell(&story);
	depth = cs_etm_call_stack__depth(story.stack);
	story__free(&story);
	return depth;
}

static void a_loss_elsewhere_reaches_the_public_stack(void **state)
{
	(void)state;
	assert_int_equal(depth_after_a_loss(INNER + 4, "E"), 1);
	/* Only the call that it makes there is left. */
	assert_int_equal(depth_after_a_loss(OUTER, "EE"), 1);
}

static void a_guessed_thread_that_resumes_elsewhere_may_be_another(void **state)
{
	struct story story;

	(void)state;
	story__init(&story);
	start(&story, NO_ID, OUTER, "E");
	call_the_kernel(&story);
	drain(&story, 0);
	start(&story, NO_ID, OUTER, "EE");
	drain(&story, 0);
	tell(&story);
	assert_int_equal(story.last_depth[0], 1);
	story__free(&story);
}

/* What a decoding gave, boiled down. */
struct outcome {
	uint64_t hash, nr;
	uint64_t seed;
	const struct machine *machine;
};

static void add(struct outcome *outcome, uint64_t value)
{
	outcome->hash = hash_pair(outcome->hash ^ outcome->hash >> 29, value);
}

static uint64_t function_id(const struct cs_etm_function *function)
{
	return function ? 8 * function->offset + function->kind + 1 : 0;
}

static int note(void *context, const struct cs_etm_sample *sample)
{
	struct outcome *outcome = context;

	if (sample->type == CS_ETM_SAMPLE_RANGE)
		return 0;
	outcome->nr += sample->function || sample->nr_callchain > 2;
	add(outcome, sample->ip + sample->tid);
	add(outcome, sample->depth + (sample->arrival << 24));
	add(outcome, function_id(sample->function));
	add(outcome, sample->type == CS_ETM_SAMPLE_CALL ? sample->position : 0);
	for (uint32_t i = 0; i < sample->nr_callchain; i++)
		add(outcome, sample->callchain[i]);
	return 0;
}

/* Functions of any size, stubs, and code without a symbol. */
static int list_at_random(void *context, const struct cs_etm_binary *binary,
			  struct cs_etm_function_list *list)
{
	const struct outcome *outcome = context;
	uint64_t random = outcome->seed;

	(void)binary;
	array_for_each(region, &outcome->machine->regions) {
		for (uint64_t at = 0, size; at < region->bytes.nr; at += size) {
			uint64_t kind = random_below(&random, 8);

			size = 4 + 4 * random_below(&random, 8 << outcome->seed % 6);
			if (kind)
				REQUIRE(!cs_etm_function_list__add(
					list, region->start + at, size, "f",
					kind == 1 ? CS_ETM_FUNCTION_STUB : CS_ETM_FUNCTION_NAMED));
		}
	}
	return 0;
}

static struct random_run runs[NR_SEEDS];
static struct made mades[NR_SEEDS];

static struct cs_etm_session *decode(size_t seed, struct cs_etm_session_opts opts,
				     struct outcome *outcome)
{
	*outcome = (struct outcome){ .seed = seed, .machine = &runs[seed].machine };
	opts.context = opts.context ?: outcome;
	opts.functions_context = outcome;
	opts.on_sample = opts.on_sample ?: note;
	opts.list_functions = list_at_random;
	opts.jobs = 1 + seed % 2;
	return made__decode(&mades[seed], opts);
}

/* Asking for ranges too makes the session take every branch by itself. */
static void check_against_single_branches(struct cs_etm_session_opts opts)
{
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct cs_etm_session_opts plain = opts;
		struct outcome fast, slow;

		plain.samples |= CS_ETM_SAMPLE_RANGE;
		cs_etm_session__delete(decode(seed, opts, &fast));
		cs_etm_session__delete(decode(seed, plain, &slow));
		assert_true(slow.nr > 20);
		assert_int_equal(fast.nr, slow.nr);
		assert_int_equal(fast.hash, slow.hash);
	}
}

static void digests_give_the_same_chains(void **state)
{
	(void)state;
	for (uint64_t period = 23; period < 1000; period *= 13)
		check_against_single_branches(
			(struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_INSTRUCTIONS,
						      .period = period,
						      .callchain_depth = 32 });
}

static void digests_give_the_same_calls(void **state)
{
	(void)state;
	check_against_single_branches(
		(struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_CALL });
}

/* Each thread's stack as a hash for each depth, and the sum of those over all instructions. */
struct weighing {
	ARRAY(uint64_t) stacks[4];
	uint64_t positions[4], sum;
};

static uint64_t callee_hash(uint64_t outer, const struct cs_etm_function *function)
{
	return hash_pair(outer ^ outer >> 29, function_id(function));
}

static int weigh(void *context, const struct cs_etm_sample *sample)
{
	struct weighing *weighing = context;
	__auto_type stack = &weighing->stacks[sample->tid & 3];
	uint64_t *position = &weighing->positions[sample->tid & 3];

	if (sample->type != CS_ETM_SAMPLE_CALL)
		return 0;
	if (stack->nr)
		weighing->sum += *array__last(stack) * (sample->position - *position);
	*position = sample->position;
	assert_true(sample->depth <= stack->nr);
	stack->nr = sample->depth;
	if (!sample->function)
		return 0;
	return array__push(stack,
			   callee_hash(stack->nr ? *array__last(stack) : 0, sample->function));
}

static void the_tree_has_the_stack_of_every_instruction(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		struct weighing weighing = {};
		const struct cs_etm_call_node *node;
		struct cs_etm_session *session;
		ARRAY(uint64_t) hashes = {};
		uint64_t sum = 0, instructions = 0;
		struct outcome outcome;

		cs_etm_session__delete(
			decode(seed,
			       (struct cs_etm_session_opts){ .samples = CS_ETM_SAMPLE_CALL |
									CS_ETM_SAMPLE_RANGE,
							     .on_sample = weigh,
							     .context = &weighing },
			       &outcome));
		session =
			decode(seed, (struct cs_etm_session_opts){ .count_calls = true }, &outcome);
		while ((node = cs_etm_session__call_node(session, hashes.nr))) {
			uint64_t hash = 0;

			if (node->outer < hashes.nr)
				hash = callee_hash(hashes.items[node->outer], node->function);
			REQUIRE(!array__push(&hashes, hash));
			sum += hash * node->instructions;
			instructions += node->instructions;
		}
		assert_int_equal(instructions, cs_etm_session__totals(session)->instructions);
		assert_int_equal(sum, weighing.sum);
		cs_etm_session__delete(session);
		array__free(&hashes);
		for (size_t i = 0; i < ARRAY_SIZE(weighing.stacks); i++)
			array__free(&weighing.stacks[i]);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_cpu_has_its_own_idle_task),
		cmocka_unit_test(a_loss_elsewhere_reaches_the_public_stack),
		cmocka_unit_test(a_guessed_thread_that_resumes_elsewhere_may_be_another),
		cmocka_unit_test(digests_give_the_same_chains),
		cmocka_unit_test(digests_give_the_same_calls),
		cmocka_unit_test(the_tree_has_the_stack_of_every_instruction),
	};
	int failures;

	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		random_run__init(&runs[seed], seed,
				 (seed & 1 ? UNIT_TIMESTAMPS : 0) |
					 (seed & 2 ? UNIT_RETURN_STACK : 0),
				 20000);
		mades[seed].machine = &runs[seed].machine;
		made__add(&mades[seed], 0, &runs[seed].trace, 1000, MADE_RAW);
	}
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		made__free(&mades[seed]);
		random_run__free(&runs[seed]);
	}
	return failures;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Stories that QEMU cannot log: kernel code, signals, losses. In them function N begins at
 * N * 0x1000, and every instruction has four bytes.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cs-etm/call-stack.h>
#include <linux/perf_event.h>

#include "cs-etm-base/base.h"
#include "cs-etm-synth/calls/stack.h"

#define UNUSED __attribute__((unused))
#define KERNEL 0xffff800000000000
#define USER_MARK ((uint64_t)PERF_CONTEXT_USER)
#define KERNEL_MARK ((uint64_t)PERF_CONTEXT_KERNEL)

enum {
	CALL = CS_ETM_FLAG_CALL,
	RETURN = CS_ETM_FLAG_RETURN,
	SYSCALL = CS_ETM_FLAG_CALL | CS_ETM_FLAG_SYSCALL,
	INTERRUPT = CS_ETM_FLAG_CALL | CS_ETM_FLAG_INTERRUPT,
	ERET = CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INTERRUPT,
	LONGJMP = CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_LINK_REGISTER,
	END = CS_ETM_FLAG_TRACE_END,
};

static struct cs_etm_call_stack *stack;

static uint8_t mode_of(uint64_t address)
{
	return address >= KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static struct cs_etm_sample branch_sample(uint64_t from, uint32_t flags, uint64_t to)
{
	return (struct cs_etm_sample){
		.type = CS_ETM_SAMPLE_BRANCH,
		.flags = CS_ETM_FLAG_BRANCH | flags,
		.cpumode = mode_of(from ?: to),
		.insn_size = from && (flags & INTERRUPT) != INTERRUPT ? 4 : 0,
		.ip = from,
		.addr = to,
	};
}

static void branch(uint64_t from, uint32_t flags, uint64_t to)
{
	struct cs_etm_sample sample = branch_sample(from, flags, to);

	assert_true(cs_etm_call_stack__follow(stack, &sample) >= 0);
}

static void resume(uint64_t address)
{
	branch(0, CS_ETM_FLAG_TRACE_BEGIN, address);
}

static void lose(enum cs_etm_loss_cause cause)
{
	struct cs_etm_sample sample = { .type = CS_ETM_SAMPLE_LOSS, .loss = cause };

	assert_true(cs_etm_call_stack__follow(stack, &sample) >= 0);
}

/* @expected is a mark, the sample's address, and the rest of its chain. */
static void check_chain(const uint64_t *expected, size_t nr, size_t depth)
{
	struct cs_etm_sample sample = { .ip = expected[1], .cpumode = mode_of(expected[1]) };
	uint64_t chain[32];

	assert_int_equal(call_stack__chain(stack, &sample, chain, depth), nr);
	assert_memory_equal(chain, expected, nr * sizeof(*chain));
}

#define CHAIN(...) (const uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ }))
#define expect_chain(...) check_chain(CHAIN(__VA_ARGS__), 16)
#define expect_callers(...) expect_chain(USER_MARK, 1, ##__VA_ARGS__)

/* Function 1 has called 2, which has called 3. */
static int set_up(void **state UNUSED)
{
	assert_int_equal(cs_etm_call_stack__new(&stack), 0);
	resume(0x1000);
	branch(0x1010, CALL, 0x2000);
	branch(0x2010, CALL, 0x3000);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	cs_etm_call_stack__delete(stack);
	return 0;
}

static void a_tail_call_returns_to_the_first_caller(void **state UNUSED)
{
	branch(0x3010, 0, 0x4000);
	expect_callers(0x2014, 0x1014);
	branch(0x4010, RETURN, 0x2014);
	expect_callers(0x1014);
}

static void a_chain_is_cut_at_its_depth(void **state UNUSED)
{
	check_chain(CHAIN(USER_MARK, 0x3008, 0x2014), 2);
	check_chain(CHAIN(USER_MARK, 0x3008), 1);
}

static void untraced_exceptions_leave_no_frame(void **state UNUSED)
{
	branch(0x3010, SYSCALL | END, 0);
	resume(0x3010); /* restarted */
	branch(0x3010, SYSCALL | END, 0);
	resume(0x3014);
	branch(0x3020, INTERRUPT | END, 0);
	resume(0x3024); /* emulated */
	expect_callers(0x2014, 0x1014);
}

static void kernel_frames_lie_over_the_users(void **state UNUSED)
{
	branch(0x3010, SYSCALL, KERNEL + 0x400);
	branch(KERNEL + 0x410, CALL, KERNEL + 0x1000);
	branch(KERNEL + 0x1020, INTERRUPT, KERNEL + 0x200);
	expect_chain(KERNEL_MARK, KERNEL + 0x204, KERNEL + 0x1020, KERNEL + 0x414, USER_MARK,
		     0x3014, 0x2014, 0x1014);
	branch(KERNEL + 0x210, ERET, KERNEL + 0x9000); /* a fix-up */
	expect_chain(KERNEL_MARK, KERNEL + 0x9000, KERNEL + 0x414, USER_MARK, 0x3014, 0x2014,
		     0x1014);
	branch(KERNEL + 0x9010, ERET, 0x3014);
	expect_callers(0x2014, 0x1014);
}

static void an_interrupt_straight_after_an_exception_return(void **state UNUSED)
{
	struct cs_etm_sample interrupt = branch_sample(0x3014, INTERRUPT, KERNEL + 0x200);

	branch(0x3010, SYSCALL, KERNEL + 0x400);
	branch(KERNEL + 0x410, ERET, 0x3014);
	interrupt.cpumode = PERF_RECORD_MISC_KERNEL;
	assert_true(cs_etm_call_stack__follow(stack, &interrupt) >= 0);
	expect_chain(KERNEL_MARK, KERNEL + 0x200, USER_MARK, 0x3014, 0x2014, 0x1014);
}

static void kernel_only_trace_starts_each_exception_afresh(void **state UNUSED)
{
	call_stack__clear(stack);
	resume(KERNEL + 0x400);
	branch(KERNEL + 0x410, CALL, KERNEL + 0x1000);
	branch(KERNEL + 0x1010, ERET | END, 0);
	resume(KERNEL + 0x400);
	expect_chain(KERNEL_MARK, KERNEL + 0x400);
}

static void a_signal_handler_runs_over_what_it_interrupted(void **state UNUSED)
{
	branch(0x3020, INTERRUPT | END, 0);
	resume(0x8000);
	branch(0x8010, CALL, 0x4000);
	branch(0x4010, SYSCALL | END, 0);
	resume(0x4014);
	expect_callers(0x8014, 0x3020, 0x2014, 0x1014);
	branch(0x4020, RETURN, 0x8014);
	branch(0x8020, RETURN, 0x9000);
	branch(0x9004, SYSCALL | END, 0);
	resume(0x3020);
	expect_callers(0x2014, 0x1014);
}

static void a_signal_with_the_kernel_traced(void **state UNUSED)
{
	branch(0x3010, SYSCALL, KERNEL + 0x400);
	branch(KERNEL + 0x410, ERET, 0x8000);
	expect_callers(0x3014, 0x2014, 0x1014);
	branch(0x8020, RETURN, 0x9000);
	branch(0x9004, SYSCALL, KERNEL + 0x400);
	branch(KERNEL + 0x410, ERET, 0x3014);
	expect_callers(0x2014, 0x1014);
}

static void a_signal_without_its_trampolines_code(void **state UNUSED)
{
	branch(0x3020, INTERRUPT | END, 0);
	resume(0x8000);
	branch(0x8020, RETURN | END, 0);
	lose(CS_ETM_LOSS_MISSING_BINARY);
	resume(0x3020);
	expect_callers(0x2014, 0x1014);
}

static void what_has_no_sigreturn_was_no_signal(void **state UNUSED)
{
	branch(0x3020, INTERRUPT | END, 0);
	resume(0x8040);
	branch(0x8050, RETURN, 0x9014);
	branch(0x9020, CALL, 0x4000);
	expect_callers(0x9024);
}

static void longjmp_finds_the_activation_that_called_setjmp(void **state UNUSED)
{
	branch(0x3010, CALL, 0x7000);
	branch(0x7010, RETURN, 0x3014);
	branch(0x3020, CALL, 0x3000);
	branch(0x3020, CALL, 0x3000);
	branch(0x3030, CALL, 0x8000);
	branch(0x8010, LONGJMP, 0x8100); /* only a jump */
	expect_callers(0x3034, 0x3024, 0x3024, 0x2014, 0x1014);
	branch(0x8110, LONGJMP, 0x3014);
	expect_callers(0x2014, 0x1014);
}

static void longjmp_out_of_a_signal_handler(void **state UNUSED)
{
	branch(0x3010, CALL, 0x7000);
	branch(0x7010, RETURN, 0x3014);
	branch(0x3020, INTERRUPT | END, 0);
	resume(0x8000);
	branch(0x8010, CALL, 0x9000);
	branch(0x9010, LONGJMP, 0x3014);
	expect_callers(0x2014, 0x1014);
}

static void a_throw_lands_in_the_function_that_catches(void **state UNUSED)
{
	branch(0x3010, CALL, 0x8000);
	branch(0x8010, RETURN, 0x2f00);
	expect_callers(0x1014);
}

static void a_return_to_an_unknown_place_forgets(void **state UNUSED)
{
	branch(0x3010, RETURN, 0x700000);
	expect_callers();
}

static void a_missing_library_calls_back_and_returns(void **state UNUSED)
{
	branch(0x3010, CALL | END, 0);
	for (int i = 0; i < 3; i++) {
		lose(CS_ETM_LOSS_MISSING_BINARY);
		resume(0x5000);
		expect_callers(0x3014, 0x2014, 0x1014);
		branch(0x5010, RETURN | END, 0);
	}
	lose(CS_ETM_LOSS_MISSING_BINARY);
	resume(0x3014);
	expect_callers(0x2014, 0x1014);
}

static void a_missing_library_faults_on_entry(void **state UNUSED)
{
	struct cs_etm_sample loss = { .type = CS_ETM_SAMPLE_LOSS,
				      .loss = CS_ETM_LOSS_MISSING_BINARY,
				      .ip = 0x700000 };

	branch(0x3010, CALL, 0x700000);
	branch(0x700000, INTERRUPT | END, 0);
	assert_true(cs_etm_call_stack__follow(stack, &loss) >= 0);
	resume(0x5000);
	expect_callers(0x3014, 0x2014, 0x1014);
}

static void branches_at_the_end_of_a_buffer(void **state UNUSED)
{
	branch(0x3010, CALL | END, 0);
	resume(0x4000);
	expect_callers(0x3014, 0x2014, 0x1014);
	branch(0x4010, RETURN | END, 0);
	resume(0x3014);
	expect_callers(0x2014, 0x1014);
	branch(0x3020, CALL | END, 0); /* and out of an address filter */
	resume(0x3024);
	expect_callers(0x2014, 0x1014);
}

static void lost_trace_forgets_even_if_it_resumes_in_place(void **state UNUSED)
{
	branch(0x3010, SYSCALL | END, 0);
	lose(CS_ETM_LOSS_OVERFLOW);
	resume(0x3014);
	expect_callers();
}

static void another_threads_loss_forgets_unless_it_resumes_in_place(void **state UNUSED)
{
	branch(0x3010, SYSCALL | END, 0);
	branch(0, CS_ETM_FLAG_TRACE_BEGIN | CS_ETM_FLAG_AFTER_LOSS, 0x3014);
	expect_callers(0x2014, 0x1014);
	branch(0x3020, SYSCALL | END, 0);
	branch(0, CS_ETM_FLAG_TRACE_BEGIN | CS_ETM_FLAG_AFTER_LOSS, 0x8040);
	expect_callers();
}

static void a_task_resumes_under_calls_that_were_not_traced(void **state UNUSED)
{
	struct cs_etm_sample stop = branch_sample(KERNEL + 0x1010, CALL | END, 0);

	branch(0x3010, SYSCALL, KERNEL + 0x400);
	branch(KERNEL + 0x410, CALL, KERNEL + 0x1000);
	stop.flags |= CS_ETM_FLAG_HAS_TARGET;
	stop.target = KERNEL + 0x2000;
	assert_true(cs_etm_call_stack__follow(stack, &stop) >= 0);
	resume(KERNEL + 0x3000);
	branch(KERNEL + 0x3010, RETURN, KERNEL + 0x4020);
	expect_chain(KERNEL_MARK, KERNEL + 0x4020);
	branch(KERNEL + 0x4030, RETURN, KERNEL + 0x1030);
	branch(KERNEL + 0x1040, RETURN, KERNEL + 0x414);
	expect_chain(KERNEL_MARK, KERNEL + 0x414, USER_MARK, 0x3014, 0x2014, 0x1014);
}

static void a_chained_handler_stands_on_what_was_interrupted(void **state UNUSED)
{
	branch(0x3020, INTERRUPT, 0x8000);
	branch(0x8010, ERET | CS_ETM_FLAG_TAIL_CHAIN, 0x9000);
	expect_callers(0x3020, 0x2014, 0x1014);
	assert_int_equal(cs_etm_call_stack__frame(stack, 2)->type, CS_ETM_FRAME_EXCEPTION);
	branch(0x9010, ERET, 0x3020);
	expect_callers(0x2014, 0x1014);
}

static void a_vector_may_go_on_by_a_return(void **state UNUSED)
{
	branch(0x3010, SYSCALL, KERNEL + 0x90400);
	branch(KERNEL + 0x90410, RETURN, KERNEL + 0x404);
	expect_chain(KERNEL_MARK, KERNEL + 0x404, USER_MARK, 0x3014, 0x2014, 0x1014);
}

static void an_exec_forgets(void **state UNUSED)
{
	branch(0x3010, SYSCALL | END, 0);
	branch(0, CS_ETM_FLAG_TRACE_BEGIN | CS_ETM_FLAG_EXEC, 0x8000);
	expect_callers();
}

static void endless_calls_keep_the_innermost_frames(void **state UNUSED)
{
	struct cs_etm_call_stack *deep;

	assert_int_equal(cs_etm_call_stack__new(&deep), 0);
	for (uint64_t i = 0; i <= CS_ETM_MAX_FRAMES; i++) {
		struct cs_etm_sample call = branch_sample(0x1000 + 4 * i, CALL, 0x2000);

		assert_int_equal(cs_etm_call_stack__follow(deep, &call), i % CS_ETM_MAX_FRAMES);
	}
	assert_int_equal(cs_etm_call_stack__depth(deep), CS_ETM_MAX_FRAMES / 2 + 1);
	assert_int_equal(cs_etm_call_stack__frame(deep, 0)->return_address,
			 0x1004 + 4 * (CS_ETM_MAX_FRAMES / 2));
	assert_null(cs_etm_call_stack__frame(deep, CS_ETM_MAX_FRAMES / 2 + 1));
	cs_etm_call_stack__delete(deep);
}

#define STORY(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		STORY(a_tail_call_returns_to_the_first_caller),
		STORY(a_chain_is_cut_at_its_depth),
		STORY(untraced_exceptions_leave_no_frame),
		STORY(kernel_frames_lie_over_the_users),
		STORY(an_interrupt_straight_after_an_exception_return),
		STORY(kernel_only_trace_starts_each_exception_afresh),
		STORY(a_signal_handler_runs_over_what_it_interrupted),
		STORY(a_signal_with_the_kernel_traced),
		STORY(a_signal_without_its_trampolines_code),
		STORY(what_has_no_sigreturn_was_no_signal),
		STORY(longjmp_finds_the_activation_that_called_setjmp),
		STORY(longjmp_out_of_a_signal_handler),
		STORY(a_throw_lands_in_the_function_that_catches),
		STORY(a_return_to_an_unknown_place_forgets),
		STORY(a_missing_library_calls_back_and_returns),
		STORY(a_missing_library_faults_on_entry),
		STORY(branches_at_the_end_of_a_buffer),
		STORY(lost_trace_forgets_even_if_it_resumes_in_place),
		STORY(another_threads_loss_forgets_unless_it_resumes_in_place),
		STORY(a_task_resumes_under_calls_that_were_not_traced),
		STORY(a_chained_handler_stands_on_what_was_interrupted),
		STORY(a_vector_may_go_on_by_a_return),
		STORY(an_exec_forgets),
		cmocka_unit_test(endless_calls_keep_the_innermost_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

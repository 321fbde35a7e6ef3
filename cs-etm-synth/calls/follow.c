// SPDX-License-Identifier: GPL-2.0
/* Calls push and returns pop. All else is left to the policies. */
#include "cs-etm-synth/calls/policies.h"

static int follow_call(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	struct cs_etm_frame frame = { .entry = sample->addr,
				      .return_address = sample->ip + sample->insn_size,
				      .space = sample->space,
				      .cpumode = sample->cpumode,
				      .type = CS_ETM_FRAME_CALL };

	if (sample->flags & CS_ETM_FLAG_SYSCALL) {
		frame.type = CS_ETM_FRAME_SYSCALL;
	} else if (sample->flags & CS_ETM_FLAG_INTERRUPT) {
		frame.type = CS_ETM_FRAME_EXCEPTION;
		/* An interrupt right after an exception's return comes with the handler's mode. */
		if (sample->ip == stack->finished.return_address)
			frame.cpumode = stack->finished.cpumode;
	} else if (call_stack__add_site(stack, frame.return_address)) {
		return -ENOMEM;
	}
	return call_stack__push(stack, frame);
}

static int follow_branch(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	uint32_t flags = sample->flags;
	bool ends = flags & CS_ETM_FLAG_TRACE_END;
	int err = 0;

	stack->stop.stopped = false;
	/* Without a sigreturn it was no signal: the thread ran on unseen, to who knows where. */
	if (unlikely(call_stack__top(stack)->returned) && !(flags & EXCEPTION_FLAGS) && !ends)
		call_stack__unwind(stack, NOT_FOUND);
	if (flags & CS_ETM_FLAG_CALL) {
		err = follow_call(stack, sample);
	} else if ((flags & CS_ETM_FLAG_RETURN) && (flags & EXCEPTION_FLAGS)) {
		signals__leave_handler(stack);
		if (!call_stack__depth(stack))
			call_stack__unwind(stack, NOT_FOUND);
		else if (top_is_exception(stack) && (flags & CS_ETM_FLAG_TAIL_CHAIN))
			signals__replace_handler(stack, CS_ETM_FRAME_EXCEPTION, sample->addr);
		else if (top_is_exception(stack) && !ends)
			signals__finish_exception(stack, sample->addr);
	} else if (!ends && (flags & CS_ETM_FLAG_RETURN)) {
		throws__follow_return(stack, sample->addr);
	} else if (!ends) {
		throws__follow_jump(stack, flags, sample->isa, sample->addr);
	}
	if (unlikely(ends))
		gaps__stop(stack, sample);
	return err;
}

/* Unless it resumes where it left off, a thread has run in what was lost. */
static bool ran_unseen(const struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	if (sample->flags & CS_ETM_FLAG_AFTER_PAUSE)
		return true;
	return (sample->flags & CS_ETM_FLAG_AFTER_LOSS) &&
	       !((sample->flags & CS_ETM_FLAG_TRACE_BEGIN) && top_returns_to(stack, sample->addr));
}

int cs_etm_call_stack__follow(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	int err = 0;

	stack->kept = stack->activations.nr;
	if (sample->type == CS_ETM_SAMPLE_LOSS) {
		gaps__lose(stack, sample);
	} else if (sample->type == CS_ETM_SAMPLE_BRANCH) {
		if (unlikely((sample->flags & CS_ETM_FLAG_EXEC) || ran_unseen(stack, sample)))
			call_stack__clear(stack);
		if (unlikely(sample->flags & CS_ETM_FLAG_TRACE_BEGIN))
			err = gaps__resume(stack, sample);
		else
			err = follow_branch(stack, sample);
	}
	return err ?: (int)max_u64(stack->kept, 1) - 1;
}

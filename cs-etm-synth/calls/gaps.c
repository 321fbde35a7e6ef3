// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/policies.h"
#include "cs-etm-synth/loss.h"

void gaps__stop(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	uint32_t flags = sample->flags;

	stack->stop = (struct stop){ .stopped = true, .flags = flags };
	/* A caller may hand in a copy of a sample, from when they were too short to have it. */
	if (flags & CS_ETM_FLAG_HAS_TARGET)
		stack->stop.next = sample->target;
	else if (!(flags & TAKEN_FLAGS))
		stack->stop.next = sample->ip + sample->insn_size;
	if (!(flags & CS_ETM_FLAG_RETURN) || (flags & EXCEPTION_FLAGS))
		return;
	if (!call_stack__depth(stack)) {
		call_stack__unwind(stack, NOT_FOUND);
	} else if (top_is(stack, CS_ETM_FRAME_SIGNAL)) {
		call_stack__top(stack)->returned = true;
	} else if (!top_is_exception(stack) && !top_is(stack, CS_ETM_FRAME_RESUMED)) {
		stack->stop.expected = call_stack__top(stack)->frame.return_address;
		pop_top(stack);
	}
}

void gaps__lose(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	if (loss__hides_calls(sample->loss)) {
		call_stack__clear(stack);
		return;
	}
	if (!stack->stop.stopped)
		stack->stop = (struct stop){ .stopped = true };
	stack->stop.in_unread_code = true;
	if (top_is_exception(stack) && top_returns_to(stack, sample->ip))
		pop_top(stack);
	if (!call_stack__depth(stack))
		call_stack__unwind(stack, NOT_FOUND);
}

/* A frame for code whose caller was not seen. */
static int push_unseen(struct cs_etm_call_stack *stack, enum cs_etm_frame_type type,
		       const struct cs_etm_sample *sample)
{
	if (top_is(stack, type))
		pop_top(stack);
	if (!call_stack__depth(stack))
		return 0;
	return call_stack__push(stack, (struct cs_etm_frame){ .entry = sample->addr,
							      .space = sample->space,
							      .cpumode = sample->cpumode,
							      .type = type });
}

/* Code that could not be read either returned to one of our calls, or made one of its own. */
static int leave_unread_code(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	size_t depth = call_stack__find_return(stack, sample->addr);

	if (depth == NOT_FOUND)
		call_stack__find_site(stack, sample->addr, &depth);
	if (depth != NOT_FOUND)
		call_stack__unwind(stack, depth);
	else if (top_is_exception(stack) && cpumode__is_user(sample->cpumode))
		signals__finish_exception(stack, sample->addr);
	else
		return push_unseen(stack, CS_ETM_FRAME_CALLBACK, sample);
	return 0;
}

/*
 * A task's trace is turned off and on by the kernel itself, under different calls of __schedule().
 * Where functions are known, those that are over by now need not wait for a return to tell.
 */
static int resume_in_kernel(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	for (size_t i = stack->levels.nr; i-- > call_stack__search_floor(stack);) {
		const char *name = stack->levels.items[i].function->name;

		if (name && !strcmp(name, "__schedule")) {
			call_stack__pop_to(stack, i);
			break;
		}
	}
	return push_unseen(stack, CS_ETM_FRAME_RESUMED, sample);
}

int gaps__resume(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	struct stop stop = stack->stop;
	uint64_t address = sample->addr;

	stack->stop.stopped = false;
	if (!stop.stopped) {
		call_stack__unwind(stack, NOT_FOUND);
	} else if (address == stop.expected) {
		return 0;
	} else if (stop.in_unread_code) {
		return leave_unread_code(stack, sample);
	} else if (top_is_exception(stack) && (stop.flags & EXCEPTION_FLAGS)) {
		if (cpumode__is_user(sample->cpumode) || top_returns_to(stack, address))
			signals__finish_exception(stack, address);
	} else if (stop.expected) {
		throws__follow_return(stack, address);
	} else if ((stop.flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_INDIRECT)) &&
		   top_returns_to(stack, address)) {
		pop_top(stack); /* an address filter hid the callee */
	} else if (!cpumode__is_user(sample->cpumode) && stop.next && address != stop.next) {
		return resume_in_kernel(stack, sample);
	} else if (!(stop.flags & CS_ETM_FLAG_CALL)) {
		throws__follow_jump(stack, stop.flags, sample->isa, address);
	} else if (call_stack__depth(stack)) {
		call_stack__top(stack)->frame.entry = address;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/policies.h"

static bool is_handlers_call(const struct cs_etm_frame *frame)
{
	return frame->type == CS_ETM_FRAME_RESUMED ||
	       (frame->type == CS_ETM_FRAME_CALL && !cpumode__is_user(frame->cpumode));
}

void signals__leave_handler(struct cs_etm_call_stack *stack)
{
	while (is_handlers_call(&call_stack__top(stack)->frame))
		pop_top(stack);
	if (top_is(stack, CS_ETM_FRAME_CALLBACK))
		pop_top(stack);
}

void signals__replace_handler(struct cs_etm_call_stack *stack, enum cs_etm_frame_type type,
			      uint64_t entry)
{
	struct cs_etm_frame frame = call_stack__top(stack)->frame;

	frame.type = type;
	frame.entry = entry;
	pop_top(stack);
	/* It takes the room of the frame just popped, so this cannot fail. */
	call_stack__push(stack, frame);
}

void signals__finish_exception(struct cs_etm_call_stack *stack, uint64_t address)
{
	/* After sigreturn it is the interrupted code that goes on. */
	if (top_is(stack, CS_ETM_FRAME_SYSCALL) && call_stack__top(stack)[-1].returned)
		pop_top(stack);
	stack->finished = call_stack__top(stack)->frame;
	stack->finished.return_address = address;
	/* In the kernel, another address is the fix-up of a fault. */
	if (top_returns_to(stack, address) || !cpumode__is_user(stack->finished.cpumode))
		pop_top(stack);
	else
		signals__replace_handler(stack, CS_ETM_FRAME_SIGNAL, address);
}

/* In the same function, the thread may have restarted a sequence. Elsewhere it has run unseen. */
void signals__retract(struct cs_etm_call_stack *stack, const struct cs_etm_function *function)
{
	size_t below = call_stack__depth(stack) - 1;

	call_stack__unwind(stack,
			   stack->levels.items[below].function == function ? below : NOT_FOUND);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Linux writes the next thread's ID in __switch_to(), but changes stacks only in cpu_switch_to(),
 * which that calls last. In between, the callers are still those of the thread that is leaving.
 */
#include "cs-etm-synth/calls/policies.h"

#define MSR_SP_EL0 0xd5184100 /* which holds the current task */
#define REGISTER_MASK 0x1f

void switches__begin(struct cs_etm_call_stack *next, const struct cs_etm_call_stack *previous)
{
	next->lender = previous;
	next->changing = false;
	next->borrowed = call_stack__depth(next);
}

void switches__run(struct cs_etm_call_stack *stack, const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + 4 <= size; at += 4)
		stack->changing |= (load_le32(code + at) & ~REGISTER_MASK) == MSR_SP_EL0;
}

void switches__branch(struct cs_etm_call_stack *stack, uint32_t flags)
{
	bool returns = flags & CS_ETM_FLAG_RETURN;

	if ((flags & (CS_ETM_FLAG_TRACE_BEGIN | CS_ETM_FLAG_TRACE_END)) ||
	    (returns && (stack->changing || call_stack__depth(stack) <= stack->borrowed)))
		stack->lender = NULL;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What to do when control arrives where the top frame did not expect it. Trace holds no stack
 * pointer, so each of these is a rule of thumb. gaps.c builds on the first two.
 */
#ifndef CS_ETM_SYNTH_CALLS_POLICIES_H
#define CS_ETM_SYNTH_CALLS_POLICIES_H

#include "cs-etm-base/sample-kinds.h"
#include "cs-etm-synth/calls/stack.h"

#define EXCEPTION_FLAGS (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT)

static inline bool top_is(const struct cs_etm_call_stack *stack, enum cs_etm_frame_type type)
{
	return call_stack__top(stack)->frame.type == type;
}

static inline bool top_is_exception(const struct cs_etm_call_stack *stack)
{
	return frame__is_exception(&call_stack__top(stack)->frame);
}

static inline bool top_returns_to(const struct cs_etm_call_stack *stack, uint64_t address)
{
	return frame__returns_to(&call_stack__top(stack)->frame, address);
}

static inline void pop_top(struct cs_etm_call_stack *stack)
{
	call_stack__pop_to(stack, call_stack__depth(stack) - 1);
}

/* Whether a branch with @flags that is neither a call nor a return may act as a return. */
static inline bool jump_may_return(uint32_t flags, enum cs_etm_instruction_set isa)
{
	/* AArch32 has no one instruction for returning. */
	return (flags & CS_ETM_FLAG_LINK_REGISTER) ||
	       (isa != CS_ETM_A64 && (flags & CS_ETM_FLAG_INDIRECT));
}

/* throws.c: longjmp(), C++ exceptions and coroutines. */

void throws__follow_return(struct cs_etm_call_stack *stack, uint64_t address);
void throws__follow_jump(struct cs_etm_call_stack *stack, uint32_t flags,
			 enum cs_etm_instruction_set isa, uint64_t address);

/* Control has jumped into the middle of @function. If that is under way, unwinds to it. */
bool throws__catch(struct cs_etm_call_stack *stack, const struct cs_etm_function *function);

/* signals.c: exceptions, and the signal handlers that they may return to. */

/* Drops the calls of an exception's handler, which its return abandons. */
void signals__leave_handler(struct cs_etm_call_stack *stack);

/* Another handler, of @type, starts at @entry on top of what the present one interrupted. */
void signals__replace_handler(struct cs_etm_call_stack *stack, enum cs_etm_frame_type type,
			      uint64_t entry);

/* The exception whose frame is on top goes back to @address. */
void signals__finish_exception(struct cs_etm_call_stack *stack, uint64_t address);

/* What seemed a signal handler began in the middle of @function, and so was none. */
void signals__retract(struct cs_etm_call_stack *stack, const struct cs_etm_function *function);

/* switches.c: a kernel's switch of threads, which only call chains need be exact about. */

void switches__begin(struct cs_etm_call_stack *next, const struct cs_etm_call_stack *previous);

/* While @stack has a lender: @code has run; a branch with @flags is about to be followed. */
void switches__run(struct cs_etm_call_stack *stack, const uint8_t *code, size_t size);
void switches__branch(struct cs_etm_call_stack *stack, uint32_t flags);

/* gaps.c: what may have happened while trace was off, or was lost. */

void gaps__stop(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample);
void gaps__lose(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample);

/* Returns 0 or -ENOMEM. */
int gaps__resume(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample);

#endif

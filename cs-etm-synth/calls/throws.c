// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/policies.h"

#define LANDING_PAD_REACH 32768 /* bytes between a call and the code that catches for it */

/*
 * A landing pad lies in the function of one of the calls under way. Of those made below @end, takes
 * the nearest that no function's entry separates from @address, and its function's innermost call.
 */
static size_t find_landing_pad(const struct cs_etm_call_stack *stack, uint64_t address, size_t end)
{
	const struct activation *all = stack->activations.items;
	uint64_t low = 0, high = UINT64_MAX, nearest = LANDING_PAD_REACH;
	size_t floor = call_stack__search_floor(stack), found = NOT_FOUND;

	for (size_t i = floor + 1; i < stack->activations.nr; i++) {
		if (all[i].frame.entry <= address)
			low = max_u64(low, all[i].frame.entry);
		else
			high = min_u64(high, all[i].frame.entry);
	}
	for (size_t i = floor; i < end; i++) {
		uint64_t call = all[i + 1].frame.return_address;

		if (call <= low || call > high)
			continue;
		if (bytes_apart(call, address) <= nearest) {
			nearest = bytes_apart(call, address);
			found = i;
		} else if (found != NOT_FOUND && all[i].frame.entry == all[found].frame.entry) {
			found = i;
		}
	}
	return found;
}

/* Control returns, but not from the call on top: it is a throw, or another kind of longjmp(). */
static void land(struct cs_etm_call_stack *stack, uint64_t address)
{
	size_t end = call_stack__depth(stack), depth = call_stack__find_return(stack, address);
	bool known_site = depth == NOT_FOUND && call_stack__find_site(stack, address, &depth);

	/* A clean-up ends by calling _Unwind_Resume(), which can only land further out. */
	if (end > 1 && stack->activations.items[end - 1].landed)
		end--;
	if (depth == NOT_FOUND ? !known_site : depth == end && end < call_stack__depth(stack))
		depth = find_landing_pad(stack, address, end);
	/* What no frame explains, such as a switch of coroutines, leaves none to be trusted. */
	call_stack__unwind(stack, depth);
	call_stack__top(stack)->landed = true;
}

/* The calls that were made while trace was off return one by one, until one that we saw does. */
static void leave_untraced_call(struct cs_etm_call_stack *stack, uint64_t address)
{
	size_t depth = call_stack__find_return(stack, address);

	if (depth != NOT_FOUND)
		call_stack__pop_to(stack, depth);
}

/*
 * The vectors of KPTI and those against Spectre-BHB go on to the real ones by a RET, which leaves
 * the branch predictors alone. KPTI's make a call of their own first.
 */
static bool leaves_vector(const struct cs_etm_call_stack *stack, uint64_t address)
{
	const struct activation *top = call_stack__top(stack);

	top -= top->frame.type == CS_ETM_FRAME_CALL;
	return frame__is_exception(&top->frame) &&
	       call_stack__find_return(stack, address) == NOT_FOUND;
}

void throws__follow_return(struct cs_etm_call_stack *stack, uint64_t address)
{
	if (likely(top_is(stack, CS_ETM_FRAME_CALL) && top_returns_to(stack, address)))
		pop_top(stack);
	else if (top_is(stack, CS_ETM_FRAME_SIGNAL))
		call_stack__top(stack)->returned = true;
	else if (top_is(stack, CS_ETM_FRAME_RESUMED))
		leave_untraced_call(stack, address);
	else if (!leaves_vector(stack, address))
		land(stack, address);
}

void throws__follow_jump(struct cs_etm_call_stack *stack, uint32_t flags,
			 enum cs_etm_instruction_set isa, uint64_t address)
{
	size_t depth;

	if (likely(!jump_may_return(flags, isa)))
		return;
	if (top_is(stack, CS_ETM_FRAME_CALL) && top_returns_to(stack, address))
		pop_top(stack);
	else if ((flags & CS_ETM_FLAG_LINK_REGISTER) &&
		 call_stack__find_site(stack, address, &depth))
		call_stack__unwind(stack, depth);
}

bool throws__catch(struct cs_etm_call_stack *stack, const struct cs_etm_function *function)
{
	size_t found = NOT_FOUND;

	/* The unwinder's own caller has just cleaned up, so it is the last choice. */
	for (size_t i = stack->levels.nr; i-- > call_stack__search_floor(stack);) {
		if (stack->levels.items[i].function == function)
			found = i;
		if (found != NOT_FOUND && found + 2 < stack->levels.nr)
			break;
	}
	if (found != NOT_FOUND)
		call_stack__unwind(stack, found);
	return found != NOT_FOUND;
}

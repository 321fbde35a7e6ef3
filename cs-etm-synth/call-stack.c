// SPDX-License-Identifier: GPL-2.0
/*
 * Calls push and returns pop. The rest of this file is about control that arrives where the top
 * frame did not expect it: after a gap, an exception, a longjmp() or a throw.
 */
#include "cs-etm-synth/call-stack.h"

#include <linux/perf_event.h>

#include "cs-etm-synth/call-search.h"

#define EXCEPTION_FLAGS (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT)

struct call_stack *call_stack__new(void)
{
	return calloc(1, sizeof(struct call_stack));
}

void call_stack__delete(struct call_stack *stack)
{
	if (!stack)
		return;
	array__free(&stack->frames);
	array__free(&stack->sites);
	map__free(&stack->site_index);
	free(stack);
}

static void unwind(struct call_stack *stack, size_t depth)
{
	stack->frames.nr = min_u64(stack->frames.nr, depth);
	stack->kept = min_u64(stack->kept, depth);
}

static void pop(struct call_stack *stack)
{
	unwind(stack, stack->frames.nr - 1);
}

void call_stack__clear(struct call_stack *stack)
{
	unwind(stack, 0);
	stack->stopped = false;
	stack->sites.nr = 0;
	map__free(&stack->site_index);
}

static bool top_is(const struct call_stack *stack, enum cs_etm_frame_type type)
{
	return stack->frames.nr && array__last(&stack->frames)->base.type == type;
}

static bool in_exception(const struct call_stack *stack)
{
	return top_is(stack, CS_ETM_FRAME_SYSCALL) || top_is(stack, CS_ETM_FRAME_EXCEPTION);
}

static bool handler_has_returned(const struct call_stack *stack)
{
	return stack->frames.nr && array__last(&stack->frames)->returned;
}

static bool is_user(uint8_t cpumode)
{
	return cpumode == PERF_RECORD_MISC_USER || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

static bool top_returns_to(const struct call_stack *stack, uint64_t address)
{
	return stack->frames.nr && returns_to(&array__last(&stack->frames)->base, address);
}

static int push(struct call_stack *stack, enum cs_etm_frame_type type,
		const struct cs_etm_sample *sample)
{
	struct frame frame = {
		.base = { .entry = sample->addr,
			  .return_address = sample->ip ? sample->ip + sample->insn_size : 0,
			  .space = sample->space,
			  .cpumode = sample->cpumode,
			  .type = type },
		.serial = ++stack->serial,
	};

	/* An interrupt right after an exception's return comes with the handler's mode. */
	if (type == CS_ETM_FRAME_EXCEPTION && sample->ip == stack->finished.return_address)
		frame.base.cpumode = stack->finished.cpumode;
	if (unlikely(stack->frames.nr == CS_ETM_MAX_FRAMES)) {
		stack->frames.nr /= 2;
		stack->kept = 0;
		memcpy(stack->frames.items, stack->frames.items + stack->frames.nr,
		       stack->frames.nr * sizeof(frame));
	}
	return array__push(&stack->frames, frame);
}

static int follow_call(struct call_stack *stack, const struct cs_etm_sample *sample)
{
	uint64_t return_address = sample->ip + sample->insn_size;

	if (sample->flags & CS_ETM_FLAG_SYSCALL)
		return push(stack, CS_ETM_FRAME_SYSCALL, sample);
	if (sample->flags & CS_ETM_FLAG_INTERRUPT)
		return push(stack, CS_ETM_FRAME_EXCEPTION, sample);
	return call_stack__remember_site(stack, return_address) ?:
		       push(stack, CS_ETM_FRAME_CALL, sample);
}

/* Control returns, but not from the call on top: it is a throw, or another kind of longjmp(). */
static void land(struct call_stack *stack, uint64_t address)
{
	const struct site *site = call_stack__find_site(stack, address);
	size_t end = stack->frames.nr, depth = call_stack__search_return(stack, address);

	/* A clean-up ends by calling _Unwind_Resume(), which can only land further out. */
	if (end > 1 && stack->frames.items[end - 2].landed)
		end--;
	if (depth == NOT_FOUND && site)
		depth = call_stack__search_caller(stack, site);
	if (depth == NOT_FOUND ? !site : depth == end && end < stack->frames.nr)
		depth = call_stack__search_pad(stack, address, end);
	/* What no frame explains, such as a switch of coroutines, leaves none to be trusted. */
	unwind(stack, depth == NOT_FOUND ? 0 : depth);
	if (stack->frames.nr)
		array__last(&stack->frames)->landed = true;
}

static void follow_return(struct call_stack *stack, uint64_t address)
{
	if (likely(top_is(stack, CS_ETM_FRAME_CALL) && top_returns_to(stack, address)))
		pop(stack);
	else if (top_is(stack, CS_ETM_FRAME_SIGNAL))
		array__last(&stack->frames)->returned = true;
	else
		land(stack, address);
}

static void follow_jump(struct call_stack *stack, uint32_t flags, uint8_t isa, uint64_t address)
{
	const struct site *site;
	size_t depth;

	/* AArch32 has no one instruction for returning. */
	if (likely(!(flags & CS_ETM_FLAG_LINK_REGISTER)) &&
	    (isa == CS_ETM_A64 || !(flags & CS_ETM_FLAG_INDIRECT)))
		return;
	if (top_is(stack, CS_ETM_FRAME_CALL) && top_returns_to(stack, address)) {
		pop(stack);
		return;
	}
	site = flags & CS_ETM_FLAG_LINK_REGISTER ? call_stack__find_site(stack, address) : NULL;
	if (site) {
		depth = call_stack__search_caller(stack, site);
		unwind(stack, depth == NOT_FOUND ? 0 : depth);
	}
}

/* The exception whose frame is on top goes back to @address. */
static void finish_exception(struct call_stack *stack, uint64_t address)
{
	struct frame *frame = array__last(&stack->frames);

	if (frame->base.type == CS_ETM_FRAME_SYSCALL && stack->frames.nr > 1 &&
	    frame[-1].returned) {
		pop(stack); /* sigreturn: it is the interrupted code that goes on */
		frame--;
	}
	stack->finished = frame->base;
	stack->finished.return_address = address;
	/* In the kernel, another address is the fix-up of a fault. */
	if (returns_to(&frame->base, address) || !is_user(frame->base.cpumode)) {
		pop(stack);
		return;
	}
	frame->base.type = CS_ETM_FRAME_SIGNAL;
	frame->base.entry = address;
	frame->serial = ++stack->serial;
	frame->returned = false;
	stack->kept = min_u64(stack->kept, stack->frames.nr - 1);
}

/* Drops the handler's calls, which an exception return abandons. */
static void leave_handler(struct call_stack *stack)
{
	while (top_is(stack, CS_ETM_FRAME_CALL) &&
	       !is_user(array__last(&stack->frames)->base.cpumode))
		pop(stack);
	if (top_is(stack, CS_ETM_FRAME_CALLBACK))
		pop(stack);
}

static void stop(struct call_stack *stack, uint32_t flags)
{
	stack->stopped = true;
	stack->in_unread_code = false;
	stack->stop_flags = flags;
	stack->expected = 0;
	if (!(flags & CS_ETM_FLAG_RETURN) || (flags & EXCEPTION_FLAGS) || !stack->frames.nr)
		return;
	if (top_is(stack, CS_ETM_FRAME_SIGNAL)) {
		array__last(&stack->frames)->returned = true;
	} else if (!in_exception(stack)) {
		stack->expected = array__last(&stack->frames)->base.return_address;
		pop(stack);
	}
}

/* Code that could not be read either returned to one of our calls, or made one of its own. */
static int leave_unread_code(struct call_stack *stack, const struct cs_etm_sample *sample)
{
	const struct site *site = call_stack__find_site(stack, sample->addr);
	size_t depth = call_stack__search_return(stack, sample->addr);

	if (depth == NOT_FOUND && site)
		depth = call_stack__search_caller(stack, site);
	if (depth != NOT_FOUND) {
		unwind(stack, depth);
		return 0;
	}
	if (in_exception(stack) && is_user(sample->cpumode)) {
		finish_exception(stack, sample->addr);
		return 0;
	}
	if (top_is(stack, CS_ETM_FRAME_CALLBACK))
		pop(stack);
	return stack->frames.nr ? push(stack, CS_ETM_FRAME_CALLBACK, sample) : 0;
}

static int resume(struct call_stack *stack, const struct cs_etm_sample *sample)
{
	uint32_t flags = stack->stop_flags;

	if (!stack->stopped) {
		unwind(stack, 0);
		return 0;
	}
	stack->stopped = false;
	if (sample->addr == stack->expected)
		return 0;
	if (stack->in_unread_code)
		return leave_unread_code(stack, sample);
	if (in_exception(stack) && (flags & EXCEPTION_FLAGS)) {
		if (is_user(sample->cpumode) || top_returns_to(stack, sample->addr))
			finish_exception(stack, sample->addr);
	} else if (stack->expected) {
		follow_return(stack, sample->addr);
	} else if ((flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_INDIRECT)) &&
		   top_returns_to(stack, sample->addr)) {
		pop(stack); /* an address filter hid the callee */
	} else if (!(flags & CS_ETM_FLAG_CALL)) {
		follow_jump(stack, flags, sample->isa, sample->addr);
	} else if (stack->frames.nr) {
		array__last(&stack->frames)->base.entry = sample->addr;
	}
	return 0;
}

bool loss_hides_calls(enum cs_etm_loss_cause cause)
{
	/* With these the trace is whole, and decoding resumes once control is back in known code. */
	return cause != CS_ETM_LOSS_MISSING_BINARY && cause != CS_ETM_LOSS_WRONG_BUILD_ID &&
	       cause != CS_ETM_LOSS_UNMAPPED && cause != CS_ETM_LOSS_GUEST;
}

static void follow_loss(struct call_stack *stack, const struct cs_etm_sample *sample)
{
	if (loss_hides_calls(sample->loss)) {
		call_stack__clear(stack);
		return;
	}
	if (!stack->stopped)
		stop(stack, 0);
	if (in_exception(stack) && top_returns_to(stack, sample->ip))
		pop(stack);
	stack->in_unread_code = true;
}

void call_stack__doubt(struct call_stack *stack, uint64_t address)
{
	if (!top_returns_to(stack, address))
		call_stack__clear(stack);
}

static int follow_branch(struct call_stack *stack, const struct cs_etm_sample *sample)
{
	uint32_t flags = sample->flags;
	int err = 0;

	stack->stopped = false;
	/* Without a sigreturn it was no signal: the thread ran on unseen, to who knows where. */
	if (unlikely(handler_has_returned(stack)) &&
	    !(flags & (EXCEPTION_FLAGS | CS_ETM_FLAG_TRACE_END)))
		unwind(stack, 0);

	if (flags & CS_ETM_FLAG_CALL) {
		err = follow_call(stack, sample);
	} else if ((flags & CS_ETM_FLAG_RETURN) && (flags & EXCEPTION_FLAGS)) {
		leave_handler(stack);
		if (in_exception(stack) && !(flags & CS_ETM_FLAG_TRACE_END))
			finish_exception(stack, sample->addr);
	} else if (!(flags & CS_ETM_FLAG_TRACE_END)) {
		if (flags & CS_ETM_FLAG_RETURN)
			follow_return(stack, sample->addr);
		else
			follow_jump(stack, flags, sample->isa, sample->addr);
	}
	if (unlikely(flags & CS_ETM_FLAG_TRACE_END))
		stop(stack, flags);
	return err;
}

int call_stack__follow(struct call_stack *stack, const struct cs_etm_sample *sample)
{
	if (sample->type == CS_ETM_SAMPLE_LOSS)
		follow_loss(stack, sample);
	if (sample->type != CS_ETM_SAMPLE_BRANCH)
		return 0;
	if (unlikely(sample->flags & CS_ETM_FLAG_EXEC))
		call_stack__clear(stack);
	if (unlikely(sample->flags & CS_ETM_FLAG_TRACE_BEGIN))
		return resume(stack, sample);
	return follow_branch(stack, sample);
}

static uint64_t context_mark(uint8_t cpumode)
{
	switch (cpumode) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return PERF_CONTEXT_GUEST_USER;
	default:
		return PERF_CONTEXT_USER;
	}
}

size_t call_stack__chain(const struct call_stack *stack, const struct cs_etm_sample *sample,
			 uint64_t *out, size_t depth)
{
	uint8_t cpumode = sample->cpumode;
	size_t nr = 0;

	if (!depth--)
		return 0;
	out[nr++] = context_mark(cpumode);
	out[nr++] = sample->ip;
	for (size_t i = stack->frames.nr; depth && i--;) {
		const struct cs_etm_frame *frame = &stack->frames.items[i].base;

		if (frame->type == CS_ETM_FRAME_CALLBACK)
			continue;
		if (frame->cpumode != cpumode) {
			cpumode = frame->cpumode;
			out[nr++] = context_mark(cpumode);
		}
		out[nr++] = frame->return_address;
		depth--;
	}
	return nr;
}

/* The public object is the same one, under a name that is ours to export. */
struct cs_etm_call_stack {
	struct call_stack inner;
};

int cs_etm_call_stack__new(struct cs_etm_call_stack **stack)
{
	*stack = calloc(1, sizeof(**stack));
	return *stack ? 0 : -ENOMEM;
}

void cs_etm_call_stack__delete(struct cs_etm_call_stack *stack)
{
	if (stack)
		call_stack__delete(&stack->inner);
}

int cs_etm_call_stack__follow(struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample)
{
	stack->inner.kept = stack->inner.frames.nr;
	return call_stack__follow(&stack->inner, sample) ?: (int)stack->inner.kept;
}

void cs_etm_call_stack__unwind(struct cs_etm_call_stack *stack, size_t depth)
{
	unwind(&stack->inner, depth);
}

size_t cs_etm_call_stack__depth(const struct cs_etm_call_stack *stack)
{
	return stack->inner.frames.nr;
}

const struct cs_etm_frame *cs_etm_call_stack__frame(const struct cs_etm_call_stack *stack,
						    size_t index)
{
	return index < stack->inner.frames.nr ? &stack->inner.frames.items[index].base : NULL;
}

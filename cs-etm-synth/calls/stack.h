/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One thread's call stack, and the ways to change it. What decides on a change is in follow.c.
 *
 * An activation is one execution of a function. The one at depth 0 has no frame, because the call
 * that began it was not seen; the one at depth N + 1 began with frame N.
 */
#ifndef CS_ETM_SYNTH_CALLS_STACK_H
#define CS_ETM_SYNTH_CALLS_STACK_H

#include <cs-etm/call-stack.h>
#include <cs-etm/function.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"

#define NOT_FOUND SIZE_MAX
#define NO_FRAME 0xff	  /* the type of frame at depth 0 */
#define SEARCH_DEPTH 4096 /* activations that one surprise may look through */

struct activation {
	struct cs_etm_frame frame;
	uint32_t first_site;
	bool returned; /* SIGNAL: the handler has, and sigreturn must come next */
	bool landed;   /* a throw has, in it */
};

/* What an activation is running, where functions are known. A tail call changes it. */
struct level {
	struct cs_etm_function *function;
	uint32_t node; /* in the call tree */
};

/* How trace stopped, while it is off. */
struct stop {
	bool stopped, in_unread_code;
	uint32_t flags;
	uint64_t next;	   /* where the last instruction leads; 0 if that is not known */
	uint64_t expected; /* where a return that trace stopped at should lead; or 0 */
};

struct cs_etm_call_stack {
	ARRAY(struct activation) activations; /* by depth; at least one */
	ARRAY(struct level) levels;	      /* likewise, for those that have run */
	size_t kept;			      /* activations that the current sample left alone */

	/* Any call may be to setjmp(), so each activation lists where its calls return to. */
	ARRAY(uint64_t) sites;
	struct map abandoned; /* site -> entry of an activation that ended without a return */

	struct cs_etm_frame finished; /* the exception that returned last */
	struct stop stop;

	/* While a CPU switches to this thread, the activations up to @borrowed are still @lender's. */
	const struct cs_etm_call_stack *lender;
	size_t borrowed;
	bool changing; /* that ends with the next return */
};

static inline size_t call_stack__depth(const struct cs_etm_call_stack *stack)
{
	return stack->activations.nr - 1;
}

static inline struct activation *call_stack__top(const struct cs_etm_call_stack *stack)
{
	return array__last(&stack->activations);
}

/* All that return an int give 0 or -ENOMEM. */
int call_stack__init(struct cs_etm_call_stack *stack);
void call_stack__exit(struct cs_etm_call_stack *stack);

int call_stack__push(struct cs_etm_call_stack *stack, struct cs_etm_frame frame);

/* The activations above @depth have returned. */
void call_stack__pop_to(struct cs_etm_call_stack *stack, size_t depth);

/* They ended some other way. With NOT_FOUND all did, and a new one starts at depth 0. */
void call_stack__unwind(struct cs_etm_call_stack *stack, size_t depth);

/* Forgets all, as after an exec. */
void call_stack__clear(struct cs_etm_call_stack *stack);

/* The innermost activation has made a call that returns to @site. */
int call_stack__add_site(struct cs_etm_call_stack *stack, uint64_t site);

/*
 * Whether a call that returns to @site is known. If so, @depth is that of the innermost activation
 * that made one; failing that, of the innermost of the same function; or NOT_FOUND.
 */
bool call_stack__find_site(const struct cs_etm_call_stack *stack, uint64_t site, size_t *depth);

/* The depth of the innermost activation that waits for a return to @address, or NOT_FOUND. */
size_t call_stack__find_return(const struct cs_etm_call_stack *stack, uint64_t address);

/*
 * Writes the call chain of @sample's @ip: at most @depth addresses, and the context marks between
 * them, into @out, which has room for 2 * @depth words. Returns how many words.
 */
size_t call_stack__chain(const struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample,
			 uint64_t *out, size_t depth);

static inline uint64_t bytes_apart(uint64_t a, uint64_t b)
{
	return a < b ? b - a : a - b;
}

static inline bool frame__is_exception(const struct cs_etm_frame *frame)
{
	return frame->type == CS_ETM_FRAME_SYSCALL || frame->type == CS_ETM_FRAME_EXCEPTION;
}

static inline bool frame__has_return(const struct cs_etm_frame *frame)
{
	return frame->type <= CS_ETM_FRAME_SIGNAL;
}

static inline bool frame__returns_to(const struct cs_etm_frame *frame, uint64_t address)
{
	if (frame->type == CS_ETM_FRAME_CALL)
		return frame->return_address == address;
	/* The kernel may restart a system call, or emulate an instruction and step over it. */
	return frame__has_return(frame) && bytes_apart(frame->return_address, address) <= 4;
}

/* The depth below which no search goes. */
static inline size_t call_stack__search_floor(const struct cs_etm_call_stack *stack)
{
	return call_stack__depth(stack) - min_u64(call_stack__depth(stack), SEARCH_DEPTH);
}

#endif

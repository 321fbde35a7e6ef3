/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a call stack, and the ways to find the frame that control has come back to. */
#ifndef CS_ETM_SYNTH_CALL_SEARCH_H
#define CS_ETM_SYNTH_CALL_SEARCH_H

#include <cs-etm/call-stack.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"

#define NOT_FOUND SIZE_MAX

struct frame {
	struct cs_etm_frame base;
	uint32_t serial; /* tells apart the activations that have stood at one depth */
	bool returned;	 /* SIGNAL: the handler has, and sigreturn must come next */
	bool landed;	 /* a throw has, in it */
};

/* The latest activation to have made a call. A depth counts the frames up to and with its own. */
struct site {
	uint64_t entry;
	uint32_t depth, serial;
};

struct call_stack {
	ARRAY(struct frame) frames;
	ARRAY(struct site) sites;
	struct map site_index; /* return address -> 1 + index in @sites */
	size_t kept;	       /* frames that the current sample has left alone */
	uint32_t serial;
	struct cs_etm_frame finished; /* the exception that returned last */

	/* While trace is off. */
	bool stopped;
	bool in_unread_code;
	uint32_t stop_flags;
	uint64_t expected; /* where a return that trace stopped at should lead; or 0 */
};

static inline uint64_t bytes_apart(uint64_t a, uint64_t b)
{
	return a < b ? b - a : a - b;
}

static inline bool returns_to(const struct cs_etm_frame *frame, uint64_t address)
{
	if (frame->type == CS_ETM_FRAME_CALL)
		return frame->return_address == address;
	/* The kernel may restart a system call, or emulate an instruction and step over it. */
	return frame->type != CS_ETM_FRAME_CALLBACK &&
	       bytes_apart(frame->return_address, address) <= 4;
}

/* Any call may be to setjmp(), so each site's latest caller is kept. Returns 0 or -ENOMEM. */
int call_stack__remember_site(struct call_stack *stack, uint64_t return_address);

/* NULL if no call that returns there has been seen. */
const struct site *call_stack__find_site(const struct call_stack *stack, uint64_t return_address);

/* The searches return the depth to unwind to, or NOT_FOUND. */

/* The innermost activation that waits for a return to @address. */
size_t call_stack__search_return(const struct call_stack *stack, uint64_t address);

/* The activation that last called from @site or, if it is over, the innermost of its function. */
size_t call_stack__search_caller(const struct call_stack *stack, const struct site *site);

/*
 * A landing pad lies in the function of one of the calls under way. Of the first @end, takes the
 * nearest that no function's entry separates from @address, and its function's innermost call.
 */
size_t call_stack__search_pad(const struct call_stack *stack, uint64_t address, size_t end);

#endif

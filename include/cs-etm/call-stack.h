/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One thread's call stack, rebuilt from its samples. Trace holds no stack pointer, so the stack
 * has only the calls that were traced, and a tail call leaves it as it is.
 */
#ifndef CS_ETM_CALL_STACK_H
#define CS_ETM_CALL_STACK_H

#include <cs-etm/sample.h>

#define CS_ETM_MAX_FRAMES 262144 /* a stack that gets deeper forgets its outer half */

struct cs_etm_call_stack;

enum cs_etm_frame_type {
	CS_ETM_FRAME_CALL,
	CS_ETM_FRAME_SYSCALL,
	CS_ETM_FRAME_EXCEPTION, /* an interrupt or a fault */
	CS_ETM_FRAME_SIGNAL,	/* an exception came back elsewhere, as to a signal handler */
	CS_ETM_FRAME_CALLBACK,	/* entered from code that could not be read; no return address */
	/* Trace came back on in the kernel under calls that were not seen. No return address. */
	CS_ETM_FRAME_RESUMED,
};

struct cs_etm_frame {
	uint64_t entry; /* where it began to run; 0 if that was not traced */
	uint64_t return_address;
	uint32_t space;	 /* of @return_address */
	uint8_t cpumode; /* and its mode */
	uint8_t type;	 /* enum cs_etm_frame_type */
};

CS_ETM_BEGIN_DECLS

CS_ETM_API int cs_etm_call_stack__new(struct cs_etm_call_stack **stack);
CS_ETM_API void cs_etm_call_stack__delete(struct cs_etm_call_stack *stack);

/*
 * Follows the thread's next sample. It needs every BRANCH and LOSS, and ignores other types.
 * Returns how many of the outermost frames are as they were before, or -ENOMEM.
 */
CS_ETM_API int cs_etm_call_stack__follow(struct cs_etm_call_stack *stack,
					 const struct cs_etm_sample *sample);

/* Drops all but the @depth outermost frames, for a caller that knows better. */
CS_ETM_API void cs_etm_call_stack__unwind(struct cs_etm_call_stack *stack, size_t depth);

CS_ETM_API size_t cs_etm_call_stack__depth(const struct cs_etm_call_stack *stack);

/* Frame 0 is the outermost. NULL past the innermost. Valid until the stack next changes. */
CS_ETM_API const struct cs_etm_frame *
cs_etm_call_stack__frame(const struct cs_etm_call_stack *stack, size_t index);

CS_ETM_END_DECLS

#endif

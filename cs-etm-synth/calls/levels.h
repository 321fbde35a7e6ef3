/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the levels of a stack: which function each activation is in. Each change is a CALL sample,
 * and instructions are counted in the call tree.
 *
 * Functions return 0, a negative errno, or what the sample callback did.
 */
#ifndef CS_ETM_SYNTH_CALLS_LEVELS_H
#define CS_ETM_SYNTH_CALLS_LEVELS_H

#include "cs-etm-synth/calls/functions.h"
#include "cs-etm-synth/calls/stack.h"
#include "cs-etm-synth/calls/tree.h"
#include "cs-etm-synth/synth.h"

struct thread_calls {
	struct cs_etm_call_stack stack;
	struct owner owner;	     /* of what it ran last */
	struct cs_etm_sample sample; /* its latest CALL sample, with its position */
	struct extent extent;	     /* of the innermost level, in @owner's view; may be empty */
	size_t nr_told;		     /* levels that the samples have left open */
	int32_t cpu;		     /* that it was last seen on */
	uint64_t lost_at;	     /* the address of the latest loss */
	uint32_t last_flags;	     /* of the latest branch, if nothing has run since */
};

/* What the threads of a session share. Set the first two, and zero the rest. */
struct calls {
	struct synth *synth;
	struct function_finder *finder; /* NULL if functions are not known */
	struct call_tree tree;
	ARRAY(struct thread_calls *) threads;
};

/* Gives a CALL sample: the thread has @depth levels, and then enters @function unless it is NULL. */
int levels__tell(struct calls *calls, struct thread_calls *thread, size_t depth,
		 struct cs_etm_function *function, enum cs_etm_arrival arrival);

/* Makes @function the innermost level, at @depth. */
int levels__enter(struct calls *calls, struct thread_calls *thread, size_t depth,
		  struct cs_etm_function *function, enum cs_etm_arrival arrival);

/* Tells of the levels that the stack has dropped. */
int levels__catch_up(struct calls *calls, struct thread_calls *thread);

/* Makes the innermost level the one that runs @address. */
int levels__arrive(struct calls *calls, struct thread_calls *thread, uint64_t address);

/* The same for each instruction of @range, which it counts. */
int levels__run(struct calls *calls, struct thread_calls *thread, const struct range *range);

/* The node of the caller of the level at @depth. NO_NODE if memory ran out. */
uint32_t levels__outer_node(struct calls *calls, const struct thread_calls *thread, size_t depth);

#endif

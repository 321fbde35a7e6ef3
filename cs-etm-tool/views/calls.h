/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which functions each thread is in: the library's call stack, with symbols. They show what it
 * cannot see. A tail call ends one function and begins another at the same depth, and a PLT stub
 * gives way to its target.
 */
#ifndef CS_ETM_TOOL_VIEWS_CALLS_H
#define CS_ETM_TOOL_VIEWS_CALLS_H

#include <cs-etm/call-stack.h>

#include "cs-etm-base/map.h"
#include "cs-etm-tool/views/functions.h"

/* The samples that calls__follow() needs. */
#define CALLS_SAMPLES (CS_ETM_SAMPLE_RANGE | CS_ETM_SAMPLE_BRANCH | CS_ETM_SAMPLE_LOSS)

enum arrival {
	ARRIVAL_UNSEEN, /* it was already running when it came into view */
	ARRIVAL_CALL,
	ARRIVAL_TAIL_CALL,
	ARRIVAL_SYSCALL,
	ARRIVAL_EXCEPTION,
	ARRIVAL_SIGNAL,
	ARRIVAL_CALLBACK,
};

/* One activation of a function. */
struct level {
	struct extent extent;	    /* of the part of it that ran last */
	const struct function *via; /* the stub that led to it, or NULL */
	uint32_t indent;	    /* how many shown levels lie under it */
	uint32_t tag;		    /* for the view's own use; starts as 0 */
	uint8_t arrival;	    /* enum arrival */
	bool inside;		    /* it, or a level under it, is a selected function */
	bool shown;		    /* enter() has been called, and leave() not yet */
};

struct call_thread {
	int32_t pid, tid;
	uint64_t instructions;	    /* so far */
	ARRAY(struct level) levels; /* outermost first; level N + 1 runs in the stack's frame N */
	void *data;		    /* for the view's own use; starts as NULL */

	struct cs_etm_call_stack *stack;
	size_t depth;	     /* of @stack */
	size_t nr_settled;   /* levels for which it has been decided whether they are shown */
	uint64_t lost_at;    /* the address of the latest loss */
	uint32_t last_flags; /* of the latest branch, if nothing has run since */
	bool selected;	     /* by --cpu and --time */
};

/* Each may be NULL, and returns 0 to go on. */
struct calls_ops {
	/* For the selected levels, properly nested. */
	int (*enter)(void *context, struct call_thread *thread, const struct level *level);
	int (*leave)(void *context, struct call_thread *thread, const struct level *level);
	/* The innermost level runs, selected or not. They are not yet in @thread's count. */
	int (*run)(void *context, struct call_thread *thread, uint64_t instructions);
	/* A LOSS, or a BRANCH that is an exception or ends trace, in a selected level. */
	int (*mark)(void *context, struct call_thread *thread, const struct cs_etm_sample *sample);
};

/* Set the first four, and zero the rest. */
struct calls {
	const struct calls_ops *ops;
	void *context;
	struct functions *functions;
	const struct selection *selection;

	ARRAY(struct call_thread *) threads;
	struct map by_tid;
	struct call_thread *current;
};

/* How a level began, in a word or two; NULL for a plain call. */
const char *arrival_note(enum arrival arrival);

/* The thread of @sample, made if need be. NULL if memory ran out. */
struct call_thread *calls__thread(struct calls *calls, const struct cs_etm_sample *sample);

int calls__follow(struct calls *calls, const struct cs_etm_sample *sample);

/* Leaves the levels that are still open. */
int calls__finish(struct calls *calls);

/* Frees the threads, but not their @data, and makes @calls ready for another session. */
void calls__clear(struct calls *calls);

#endif

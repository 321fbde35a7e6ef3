/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the calls that a session tells of are shown. A PLT stub gives way to its target. */
#ifndef CS_ETM_TOOL_VIEWS_CALLS_H
#define CS_ETM_TOOL_VIEWS_CALLS_H

#include "cs-etm-base/map.h"
#include "cs-etm-tool/views/functions.h"

/* One activation of a function. */
struct level {
	struct function *function;
	const struct function *via; /* the stub that led to it, or NULL */
	uint32_t indent;	    /* how many shown levels lie under it */
	uint8_t arrival;	    /* enum cs_etm_arrival */
	bool inside;		    /* it, or a level under it, is a selected function */
	bool in_mode;		    /* --kernel and --user let it through */
	bool shown;		    /* enter() has been called, and leave() not yet */
};

struct call_thread {
	int32_t pid, tid;
	uint64_t instructions;	    /* since its first sample, */
	uint64_t first_position;    /* which had this position */
	ARRAY(struct level) levels; /* outermost first */
	size_t nr_settled; /* levels for which it has been decided whether they are shown */
	bool selected;	   /* by --cpu and --time */
	void *data;	   /* for the view's own use; starts as NULL */
};

/* Each may be NULL, and returns 0 to go on. */
struct calls_ops {
	/* For the selected levels, properly nested. */
	int (*enter)(void *context, struct call_thread *thread, const struct level *level);
	int (*leave)(void *context, struct call_thread *thread, const struct level *level);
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

/* What a session must be asked for. Its functions need not be set yet. */
struct cs_etm_session_opts calls__session_opts(struct calls *calls);

/* How a level began, in a word or two; NULL for a plain call. */
const char *arrival_note(enum cs_etm_arrival arrival);

/* The thread of @sample, brought up to its position. NULL if memory ran out. */
struct call_thread *calls__thread(struct calls *calls, const struct cs_etm_sample *sample);

/* Takes the next sample of @thread. Returns 0, -ENOMEM, or what an operation did. */
int calls__follow(struct calls *calls, struct call_thread *thread,
		  const struct cs_etm_sample *sample);

/* Forgets every thread. */
void calls__clear(struct calls *calls);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the queues of all trace IDs share: the options, the threads, and the way out for samples. */
#ifndef CS_ETM_SYNTH_SYNTH_H
#define CS_ETM_SYNTH_SYNTH_H

#include <cs-etm/session.h>

#include "cs-etm-synth/tally.h"

/* What follows a thread from one CPU to the next. A zeroed one is new. */
struct synth_thread {
	struct call_stack *calls;
	uint64_t instructions;
	uint64_t time;			      /* of its latest sample */
	uint64_t syscall_return;	      /* where its latest system call returns to */
	uint64_t brs_instructions, brs_taken; /* since its latest sample in that window */
	uint32_t losses;		      /* the synthesizer's, when the thread last resumed */
	uint32_t program; /* that its latest branch ran in; 0 before the first */
};

/* Who ran a packet. */
struct owner {
	struct synth_thread *thread;
	uint64_t latest_time; /* no sample of it can be later than this */
	int32_t pid, tid, cpu;
	uint32_t view;
	uint32_t program; /* changes at an exec */
	uint8_t cpumode;
	bool wanted, in_transaction;
};

/* How far one CPU has got towards its next samples. It counts on through gaps, as a PMU does. */
struct period_count {
	uint64_t instructions, ticks, cycles;
};

/* The sample that would be given if the trace ended with the latest stretch. */
struct last_sample {
	struct cs_etm_sample sample;
	struct owner owner;
	struct cs_etm_branch branches[CS_ETM_MAX_BRANCHES];
	uint64_t callchain[2 * CS_ETM_MAX_CALLCHAIN];
};

struct synth {
	struct cs_etm_session_opts opts; /* the skips count down */
	uint64_t taken_branches;
	uint32_t losses;       /* so far, of those that any thread may have run in */
	struct tally *tally;   /* if counting */
	bool follows_branches; /* every branch is needed, as a sample or for call stacks */
	uint64_t instruction_samples, traced_ticks;
	uint64_t callchain[2 * CS_ETM_MAX_CALLCHAIN];
	struct last_sample last;
};

void synth__init(struct synth *synth, const struct cs_etm_session_opts *opts, struct tally *tally);

/*
 * Completes @sample with what @owner says, lets the thread's call stack see it, and delivers it if
 * it is wanted. Returns 0, -ENOMEM, or what the caller's callback did.
 */
int synth__emit(struct synth *synth, const struct owner *owner, struct cs_etm_sample *sample);

/* Keeps @sample, in place of any earlier one, until synth__finish(). Returns 0 or -ENOMEM. */
int synth__hold(struct synth *synth, const struct owner *owner, struct cs_etm_sample *sample);

/* The trace has ended for good. Returns as synth__emit() does. */
int synth__finish(struct synth *synth);

void synth_thread__exit(struct synth_thread *thread);

#endif

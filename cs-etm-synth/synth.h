/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The synthesizer. Each trace ID has a queue, which pairs its packets for up to three readers:
 *
 *   cursor ──▶ queue ──▶ sampler   samples, with the branch ring
 *                    ├─▶ counter   counts for profiles
 *                    └─▶ calls/    call stacks, which the sampler's call chains are read from
 *
 * This file has what all queues share: the options, the threads, and the way out for samples.
 */
#ifndef CS_ETM_SYNTH_SYNTH_H
#define CS_ETM_SYNTH_SYNTH_H

#include <cs-etm/session.h>

#include "cs-etm-base/base.h"

#define PERIODIC_SAMPLES (CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_CYCLES)

/* What follows a thread from one CPU to the next. A zeroed one is new. */
struct synth_thread {
	struct cs_etm_call_stack *stack; /* once calls are followed */
	uint64_t instructions;
	uint64_t time;		 /* of its latest sample */
	uint64_t resumes_at;	 /* from the exception that stopped its trace; 0 if none did */
	uint64_t syscall_return; /* where its latest system call returns to */
	uint64_t brs_instructions, brs_taken; /* since its latest sample in that window */
	uint32_t losses;		      /* the synthesizer's, when the thread last resumed */
	uint32_t program;		      /* that it last ran in; 0 before the first */
	bool interrupted;		      /* that exception was an interrupt */
	uint32_t next_flags;		      /* for its next branch */
	/* A host that encodes has seen what cs_etm_events__separate() needs of it, in this process. */
	bool shown;
	int32_t shown_pid;
};

static inline uint32_t synth_thread__take_flags(struct synth_thread *thread)
{
	uint32_t flags = thread->next_flags;

	thread->next_flags = 0;
	return flags;
}

/* What stays with a CPU. A zeroed one is new. */
struct synth_cpu {
	/* How far it has got towards its next samples. It counts on through gaps, as a PMU does. */
	uint64_t instructions, ticks, cycles;
	/* Every CPU has these threads of its own, though their IDs are the same. */
	struct synth_thread idle, unknown;
};

/* Who ran a packet. */
struct owner {
	struct synth_thread *thread;
	const char *comm;
	uint64_t latest_time; /* no sample of it can be later than this */
	int32_t pid, tid, cpu;
	uint32_t view;
	uint32_t program; /* changes at an exec */
	uint8_t cpumode;
	bool wanted, in_transaction;
	bool guessed;  /* it may have been another thread */
	bool in_doubt; /* other code may have been there */
};

struct branch_ring;
struct span;
struct synth;

/* What the synthesizer asks of the session. */
struct synth_ops {
	/* On any thread. */
	size_t (*read_code)(const struct synth *synth, uint32_t view, uint64_t address,
			    void *buffer, size_t size);
	/* If the options have @encode. The second stands for span__give(), at a later time. */
	int (*encode)(struct synth *synth, const struct cs_etm_sample *sample);
	int (*encode_span)(struct synth *synth, struct span *span, struct branch_ring *ring,
			   uint64_t nr);
};

struct synth {
	struct cs_etm_session_opts opts; /* the skips count down */
	const struct synth_ops *ops;
	bool each_range; /* a sample may fall in any range */
	bool spans;	 /* in a sequence, only every so many instructions give one */
	bool pauses;	 /* other events may have paused the trace at any gap */
	uint64_t taken_branches;
	uint32_t losses; /* so far, of those that any thread may have run in */
	uint64_t instruction_samples, traced_ticks;
	uint64_t delivered; /* samples, losses aside */
};

void synth__init(struct synth *synth, const struct cs_etm_session_opts *opts,
		 const struct synth_ops *ops);

/* Whether undated trace may come with its gaps folded (fold.h). Ask before any is taken. */
static inline bool synth__takes_folded_gaps(const struct synth *synth)
{
	return synth->spans && !synth->opts.skip_samples && !synth->opts.skip_instructions &&
	       !(synth->opts.samples & CS_ETM_SAMPLE_HISTORY);
}

/* Fills in what @owner says of @sample, whose time it may move. */
static inline void owner__describe(const struct owner *owner, struct cs_etm_sample *sample)
{
	sample->flags |= owner->in_doubt ? CS_ETM_FLAG_IN_DOUBT : 0;
	sample->pid = owner->pid;
	sample->tid = owner->tid;
	sample->cpu = owner->cpu;
	sample->cpumode = owner->cpumode;
	sample->space = owner->view;
	sample->position = owner->thread->instructions;
	sample->time = max_u64(min_u64(sample->time, owner->latest_time), owner->thread->time);
	owner->thread->time = sample->time;
}

/* Delivers @sample if it is wanted. Returns 0, or what the caller's callback did. */
int synth__deliver(struct synth *synth, const struct owner *owner,
		   const struct cs_etm_sample *sample);

/* The same for the next @nr samples of @span. None is to be skipped. */
int synth__deliver_span(struct synth *synth, const struct owner *owner, struct span *span,
			struct branch_ring *ring, uint64_t nr);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The reader that gives samples: where they fall, and what is in them. */
#ifndef CS_ETM_SYNTH_SAMPLER_H
#define CS_ETM_SYNTH_SAMPLER_H

#include "cs-etm-synth/branch-ring.h"
#include "cs-etm-synth/queue.h"

/* The sample that would be given if the trace ended with the latest stretch. */
struct last_sample {
	struct cs_etm_sample sample;
	struct owner owner;
	struct sampler *holder; /* whose ring has its branches, until that is moved here */
	struct branch_ring ring;
	struct batch *batch; /* that @ring may need */
	uint64_t callchain[2 * CS_ETM_MAX_CALLCHAIN];
};

/* What the samplers of a session share. A zeroed one is new. */
struct sampling {
	uint64_t callchain[2 * CS_ETM_MAX_CALLCHAIN];
	struct last_sample last;
};

struct ipc {
	uint64_t instructions, cycles;
};

struct sampler {
	struct reader reader;
	struct sampling *shared;
	struct synth_cpu *cpu;
	struct branch_ring ring;
	bool stale_ring;	      /* it is an earlier stretch's */
	struct ipc counted, given[2]; /* up to the latest cycle count; and to each type of sample */
};

/* Adds @sampler to @queue. Returns 0 or -ENOMEM. */
int sampler__init(struct sampler *sampler, struct queue *queue, struct sampling *shared,
		  struct synth_cpu *cpu);

/*
 * The queue must have released its batches, but for @kept. Returns that, or another in its place;
 * either may be NULL. A zeroed sampler may be given.
 */
struct batch *sampler__exit(struct sampler *sampler, struct batch *kept);

/* The trace has ended for good, and every sampler has gone. Returns as synth__deliver() does. */
int sampling__finish(struct sampling *sampling, struct synth *synth);

/* Returns the batch that it has kept, or NULL. Once finished, it can be used again. */
struct batch *sampling__exit(struct sampling *sampling);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The queue of one trace ID turns pairs of packets into samples. It holds the previous range and
 * that range's owner. A branch runs from the previous range to the current one, and belongs to the
 * previous owner; only a branch out of a gap belongs to the current one.
 *
 * Functions return 0, a negative errno, or what the sample callback did.
 */
#ifndef CS_ETM_SYNTH_QUEUE_H
#define CS_ETM_SYNTH_QUEUE_H

#include "cs-etm-synth/branch-ring.h"
#include "cs-etm-synth/synth.h"

struct queue;

/* What a queue asks of the session. */
struct queue_ops {
	/* Says who runs at @address, in the queue's context and at its date. */
	int (*identify)(struct queue *queue, uint64_t address, struct owner *owner);
	/* perf's time for a timestamp, which is 0 if there is none. */
	uint64_t (*time)(struct queue *queue, uint64_t ticks);
	/* Notes a gap, and may give it a more exact cause. */
	void (*gap)(struct queue *queue, struct gap *gap);
	/* Whether other code may have been at @address while the trace ran. */
	bool (*in_doubt)(struct queue *queue, uint32_t view, uint64_t address);
	size_t (*read_code)(struct queue *queue, uint32_t view, uint64_t address, void *buffer,
			    size_t size);
};

/* A taken branch or an exception that no range has followed yet. */
struct leap {
	uint64_t from, to; /* @to is UNKNOWN_ADDRESS in the newest */
	uint32_t flags, view, to_view;
	uint8_t size, cpumode;
};

struct ipc {
	uint64_t instructions, cycles;
};

struct queue {
	struct synth *synth;
	const struct queue_ops *ops;
	struct context context;
	uint64_t ticks; /* the date of the current packet; the caller keeps it */
	uint64_t instructions, doubtful_instructions;

	struct owner owner; /* of the current packet, if @identified */
	bool identified, doubt;

	struct range previous; /* none if its count is 0: after a gap */
	struct owner previous_owner;
	uint64_t previous_ticks;
	struct leap leaps[4];
	unsigned int nr_leaps;

	struct branch_ring ring;
	struct period_count *unsampled; /* the CPU's */
	struct ipc counted, given[2]; /* up to the latest cycle count; and to each type of sample */

	uint64_t straight_start; /* when counting: the run that no taken branch has ended yet */
	uint32_t straight_count;
};

int queue__init(struct queue *queue, struct synth *synth, const struct queue_ops *ops,
		struct period_count *count);
void queue__exit(struct queue *queue);

/* Takes any packet but a run. */
int queue__take(struct queue *queue, const struct packet *packet);
int queue__take_step(struct queue *queue, const struct step *step);

/* The first entry of @run that could give a sample; @run.end if none could. */
uint32_t queue__find_sample(struct queue *queue, const struct batch *batch, struct run run);

/*
 * The first entry of @run that skip_instructions does not cover yet. Other queues draw on that count
 * too, so this is asked when the move is made, and takes only a small share of what is left.
 */
uint32_t queue__find_unskipped(const struct queue *queue, const struct batch *batch,
			       struct run run);

/* Passes over entries that give no sample. The ring may go on using @batch. */
int queue__skip(struct queue *queue, const struct batch *batch, struct run run);

#endif

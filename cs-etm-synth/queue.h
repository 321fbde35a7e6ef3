/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The queue of one trace ID pairs its packets. It holds the previous range and that range's owner.
 * A branch runs from the previous range to the current one, and belongs to the previous owner; only
 * a branch out of a gap belongs to the current one. What to make of them is up to its readers.
 *
 * Functions return 0, a negative errno, or what the sample callback did.
 */
#ifndef CS_ETM_SYNTH_QUEUE_H
#define CS_ETM_SYNTH_QUEUE_H

#include "cs-etm-decoder/outline.h"
#include "cs-etm-synth/synth.h"

#define MAX_READERS 3

struct queue;
struct reader;

/* What a queue and its readers ask of the session. */
struct queue_ops {
	/* Says who runs at @address, in the queue's context and at its date. */
	int (*identify)(struct queue *queue, uint64_t address, struct owner *owner);
	/* perf's time for a timestamp, which is 0 if there is none. */
	uint64_t (*time)(struct queue *queue, uint64_t ticks);
	/* Notes a gap, and may give it a more exact cause. */
	void (*gap)(struct queue *queue, struct gap *gap);
	/* Whether other code may have been at @address while the trace ran. */
	bool (*in_doubt)(struct queue *queue, uint32_t view, uint64_t address);
};

/* A taken branch, an exception, or the way into or out of a gap. */
struct branch {
	uint64_t from;
	uint64_t to;	       /* into a gap: where trace was heading, or UNKNOWN_ADDRESS */
	uint64_t coded_target; /* of a direct branch whose @to is unknown; or 0 */
	uint32_t flags;	       /* enum cs_etm_flag */
	uint32_t view, to_view;
	uint8_t size, cpumode, isa;
	bool taken; /* if not, trace just stopped or started there */
	bool joins; /* the stretch goes on after it */
};

/* The first two are needed, and the rest may be NULL. */
struct reader_ops {
	int (*branch)(struct reader *reader, const struct owner *owner,
		      const struct branch *branch);
	/* A range of the queue's owner. The branch that led to it has been given. */
	int (*range)(struct reader *reader, const struct range *range);
	/* The previous range was the last of its stretch. The branches after it are still to come. */
	int (*end_stretch)(struct reader *reader);
	int (*loss)(struct reader *reader, const struct owner *owner, const struct gap *gap);
	/* They were counted up to @since instructions ago. */
	int (*cycles)(struct reader *reader, uint64_t cycles, uint32_t since);
	/* The count that brings this many more cycles must be given at once; others can be summed. */
	uint64_t (*cycles_due)(struct reader *reader);
	int (*transaction)(struct reader *reader, uint32_t flags);

	/* The first entry of @sequence that it must be given range by range, or @sequence.end. */
	uint32_t (*next_entry)(struct reader *reader, const struct batch *batch,
			       struct sequence sequence);
	/* The first entry whose date it needs, or @sequence.end. No pass goes on into the next date. */
	uint32_t (*next_dated)(struct reader *reader, const struct batch *batch,
			       struct sequence sequence);
	/* How far into @sequence it can pass at once: at least one entry. */
	uint32_t (*reach)(struct reader *reader, const struct batch *batch,
			  struct sequence sequence);
	/* In place of the ranges of a @part, and the branches between them. Also needed. */
	int (*pass)(struct reader *reader, const struct batch *batch, const struct outline *part);
	/* @batch is about to go away. */
	void (*release)(struct reader *reader, const struct batch *batch);
};

struct reader {
	const struct reader_ops *ops;
	struct queue *queue;
};

struct queue {
	struct synth *synth;
	const struct queue_ops *ops;
	struct reader *readers[MAX_READERS + 1]; /* up to a NULL */
	struct context context;
	/* The caller keeps these three. */
	uint64_t ticks;		       /* the date of the current packet */
	const struct batch *batch;     /* that has it, and */
	const struct outline *outline; /* its outline if it is a sequence; otherwise NULL */
	uint64_t instructions, doubtful_instructions;

	struct owner owner; /* of the current packet, if @identified */
	bool identified;

	struct range previous; /* none if its count is 0: after a gap */
	struct owner previous_owner;
	uint64_t previous_ticks;
	bool in_stretch; /* the readers have not been told that it has ended */

	/* Those that no range has followed yet. The newest has no target. */
	struct branch pending[4];
	unsigned int nr_pending;
};

void queue__init(struct queue *queue, struct synth *synth, const struct queue_ops *ops);

/* Readers are told of everything in the order in which they were added. */
void queue__add_reader(struct queue *queue, struct reader *reader, const struct reader_ops *ops);

/* Takes any packet but a sequence. */
int queue__take(struct queue *queue, const struct packet *packet);

/* As the readers' operations; the second gives the least that any says. */
int queue__take_cycles(struct queue *queue, uint64_t cycles, uint32_t since);
uint64_t queue__cycles_due(struct queue *queue);

/* Takes one entry of a sequence, range by range. */
int queue__take_entry(struct queue *queue, const struct batch *batch, uint32_t entry);

/* The least that any reader says. */
uint32_t queue__next_entry(struct queue *queue, const struct batch *batch,
			   struct sequence sequence);
uint32_t queue__next_dated(struct queue *queue, const struct batch *batch,
			   struct sequence sequence);
uint32_t queue__reach(struct queue *queue, const struct batch *batch, struct sequence sequence);

/* Takes entries that those three allow, all at once. Readers may use @batch until it is released. */
int queue__pass(struct queue *queue, const struct batch *batch, const struct outline *part);
void queue__release(struct queue *queue, const struct batch *batch);

/* What a BRANCH sample says of @branch itself. */
static inline struct cs_etm_sample branch__sample(const struct branch *branch)
{
	bool ends = branch->flags & CS_ETM_FLAG_TRACE_END;
	uint64_t target =
		branch->taken && branch->to != UNKNOWN_ADDRESS ? branch->to : branch->coded_target;

	return (struct cs_etm_sample){
		.type = CS_ETM_SAMPLE_BRANCH,
		.flags = branch->flags | (ends && target ? CS_ETM_FLAG_HAS_TARGET : 0),
		.cpumode = branch->cpumode,
		.isa = branch->isa,
		.insn_size = branch->size,
		.space = branch->view,
		.addr_space = branch->to_view,
		.ip = branch->from,
		.addr = ends ? 0 : branch->to,
		.target = target,
		.period = 1,
	};
}

/* And a LOSS sample of @gap. */
static inline struct cs_etm_sample gap__sample(const struct gap *gap)
{
	return (struct cs_etm_sample){ .type = CS_ETM_SAMPLE_LOSS,
				       .loss = gap->cause,
				       .period = gap->withdrawn,
				       .ip = gap->address == UNKNOWN_ADDRESS ? 0 : gap->address };
}

#endif

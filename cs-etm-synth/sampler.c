// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/sampler.h"

#include "cs-etm-synth/calls/stack.h"
#include "cs-etm-synth/place.h"
#include "cs-etm-synth/span.h"

/* So many that all CPUs together do not get past the end of what is to be skipped. */
#define SKIP_SHARES CS_ETM_MAX_CPUS

/* An instruction, who ran it, and when. */
struct moment {
	struct place place;
	const struct owner *owner;
	uint64_t ticks;
};

static struct sampler *sampler_of(struct reader *reader)
{
	return container_of(reader, struct sampler, reader);
}

static struct cs_etm_session_opts *opts_of(const struct sampler *sampler)
{
	return &sampler->reader.queue->synth->opts;
}

static struct moment first_moment(const struct queue *queue, const struct range *range)
{
	return (struct moment){ range__first_place(range, queue->owner.view), &queue->owner,
				queue->ticks };
}

static struct moment last_moment(const struct queue *queue)
{
	return (struct moment){ range__last_place(&queue->previous, queue->previous_owner.view),
				&queue->previous_owner, queue->previous_ticks };
}

/* Adds whose @sample is, and when. */
static void describe(struct sampler *sampler, const struct owner *owner, uint64_t ticks,
		     struct cs_etm_sample *sample)
{
	struct queue *queue = sampler->reader.queue;

	if (sample->type & (CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_BRANCH)) {
		struct ipc *given = &sampler->given[sample->type == CS_ETM_SAMPLE_BRANCH];

		sample->ipc_instructions = sampler->counted.instructions - given->instructions;
		sample->ipc_cycles = sampler->counted.cycles - given->cycles;
		*given = sampler->counted;
	}
	if (owner->in_transaction && sample->type != CS_ETM_SAMPLE_TRANSACTION)
		sample->flags |= CS_ETM_FLAG_IN_TX;
	if (owner->thread->stack)
		sample->depth = call_stack__depth(owner->thread->stack);
	sample->trace_time = ticks;
	sample->time = queue->ops->time(queue, ticks);
	owner__describe(owner, sample);
}

static int give(struct sampler *sampler, const struct owner *owner, uint64_t ticks,
		struct cs_etm_sample *sample)
{
	if (opts_of(sampler)->skip_instructions)
		return 0;
	describe(sampler, owner, ticks, sample);
	return synth__deliver(sampler->reader.queue->synth, owner, sample);
}

static void add_callchain(struct sampler *sampler, const struct owner *owner,
			  struct cs_etm_sample *sample, uint64_t *room)
{
	uint32_t depth = opts_of(sampler)->callchain_depth;

	if (depth && owner->thread->stack) {
		sample->callchain = room;
		sample->nr_callchain = call_stack__chain(owner->thread->stack, sample, room, depth);
	}
}

static int give_with_stacks(struct sampler *sampler, const struct owner *owner,
			    struct cs_etm_sample *sample)
{
	sample->nr_branches = branch_ring__settle(&sampler->ring);
	sample->branches = branch_ring__entries(&sampler->ring);
	add_callchain(sampler, owner, sample, sampler->shared->callchain);
	return synth__deliver(sampler->reader.queue->synth, owner, sample);
}

static void describe_moment(struct sampler *sampler, const struct moment *moment,
			    struct cs_etm_sample *sample)
{
	place__describe(&moment->place, sampler->reader.queue->synth, sample);
	describe(sampler, moment->owner, moment->ticks, sample);
}

static int give_periodic(struct sampler *sampler, enum cs_etm_sample_type type,
			 const struct moment *moment, uint64_t period)
{
	struct cs_etm_sample sample = { .type = type, .period = period };
	int err;

	if (opts_of(sampler)->skip_instructions)
		return 0;
	describe_moment(sampler, moment, &sample);
	err = give_with_stacks(sampler, moment->owner, &sample);
	if (opts_of(sampler)->window != CS_ETM_WINDOW_LAST && type == CS_ETM_SAMPLE_INSTRUCTIONS)
		branch_ring__clear(&sampler->ring);
	return err;
}

static int sample_by_instructions(struct sampler *sampler, struct moment *moment)
{
	uint64_t period = opts_of(sampler)->period, left = moment->place.range->count;
	struct synth_cpu *cpu = sampler->cpu;

	while (left >= period - cpu->instructions) {
		int err;

		left -= period - cpu->instructions;
		cpu->instructions = 0;
		place__move_to(&moment->place, sampler->reader.queue->synth,
			       moment->place.range->count - left - 1);
		err = give_periodic(sampler, CS_ETM_SAMPLE_INSTRUCTIONS, moment, period);
		if (err)
			return err;
	}
	cpu->instructions += left;
	return 0;
}

/* Only ticks that pass inside a stretch count, or every long gap would end in a sample. */
static int sample_by_ticks(struct sampler *sampler, struct moment *moment)
{
	struct queue *queue = sampler->reader.queue;
	struct synth_cpu *cpu = sampler->cpu;
	uint64_t instructions = cpu->instructions += moment->place.range->count;

	if (queue->previous.count && queue->previous_ticks &&
	    queue->ticks > queue->previous_ticks) {
		cpu->ticks += queue->ticks - queue->previous_ticks;
		queue->synth->traced_ticks += queue->ticks - queue->previous_ticks;
	}
	if (cpu->ticks < opts_of(sampler)->period)
		return 0;
	cpu->ticks %= opts_of(sampler)->period;
	cpu->instructions = 0;
	place__move_to(&moment->place, queue->synth, moment->place.range->count - 1);
	return give_periodic(sampler, CS_ETM_SAMPLE_INSTRUCTIONS, moment, instructions);
}

/* How many more taken branches end the period, with a full stack. */
static uint64_t brs_branches_due(struct sampler *sampler)
{
	const struct cs_etm_session_opts *opts = opts_of(sampler);
	uint64_t taken = sampler->reader.queue->owner.thread->brs_taken;

	return max_u64(opts->period - min_u64(taken, opts->period),
		       opts->branch_depth - branch_ring__settle(&sampler->ring));
}

/* The range has just been branched to, if anything is due. */
static int sample_by_branches(struct sampler *sampler, const struct moment *moment)
{
	struct synth_thread *thread = moment->owner->thread;
	uint64_t instructions = thread->brs_instructions + 1;

	thread->brs_instructions += moment->place.range->count;
	if (brs_branches_due(sampler))
		return 0;
	thread->brs_instructions = moment->place.range->count - 1;
	thread->brs_taken = 0;
	return give_periodic(sampler, CS_ETM_SAMPLE_INSTRUCTIONS, moment, instructions);
}

/* Leaves in @range what is not to be skipped. */
static void skip_instructions(struct queue *queue, struct range *range)
{
	uint64_t *skip = &queue->synth->opts.skip_instructions;
	struct place place = range__first_place(range, queue->owner.view);
	uint32_t count = min_u64(*skip, range->count);

	if (count < range->count)
		place__move_to(&place, queue->synth, count);
	range->start = place.address;
	range->count -= count;
	*skip -= count;
}

/* The ring is kept between stretches, in case the trace's last sample needs it. */
static void go_on(struct sampler *sampler)
{
	if (unlikely(sampler->stale_ring))
		branch_ring__clear(&sampler->ring);
	sampler->stale_ring = false;
}

static int read_range(struct reader *reader, const struct range *range)
{
	struct sampler *sampler = sampler_of(reader);
	const struct cs_etm_session_opts *opts = opts_of(sampler);
	struct queue *queue = reader->queue;
	struct moment moment;
	struct range rest;
	int err;

	go_on(sampler);
	if (unlikely(opts->skip_instructions)) {
		if (!queue->owner.wanted)
			return 0;
		rest = *range;
		skip_instructions(queue, &rest);
		if (!rest.count)
			return 0;
		range = &rest;
	}
	moment = first_moment(queue, range);
	if (!(opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		err = 0;
	else if (opts->window == CS_ETM_WINDOW_BRS)
		err = sample_by_branches(sampler, &moment);
	else if (opts->period_unit == CS_ETM_PERIOD_TICKS)
		err = sample_by_ticks(sampler, &moment);
	else
		err = sample_by_instructions(sampler, &moment);
	if (err || !(opts->samples & CS_ETM_SAMPLE_RANGE))
		return err;
	return give(sampler, &queue->owner, queue->ticks,
		    &(struct cs_etm_sample){ .type = CS_ETM_SAMPLE_RANGE,
					     .flags = range->flags,
					     .isa = range->isa,
					     .insn_size = range->last_size,
					     .addr_space = queue->owner.view,
					     .ip = range->start,
					     .addr = range->end,
					     .period = range->count });
}

static bool ends_history(uint32_t flags)
{
	return (flags & CS_ETM_FLAG_TRACE_END) ||
	       ((flags & CS_ETM_FLAG_INTERRUPT) && (flags & CS_ETM_FLAG_CALL));
}

/* Gives the samples of a branch, whose source may lie in another context than the last range. */
static int sample_branch(struct sampler *sampler, struct owner owner, const struct branch *branch)
{
	const struct cs_etm_session_opts *opts = opts_of(sampler);
	const struct queue *queue = sampler->reader.queue;
	uint64_t ticks =
		branch->flags & CS_ETM_FLAG_TRACE_BEGIN ? queue->ticks : queue->previous_ticks;
	struct cs_etm_sample sample = branch__sample(branch);
	int err = 0;

	owner.view = branch->view;
	owner.cpumode = branch->cpumode;
	if ((opts->samples & CS_ETM_SAMPLE_HISTORY) && !opts->skip_instructions &&
	    ends_history(branch->flags)) {
		struct cs_etm_sample history = sample;

		history.type = CS_ETM_SAMPLE_HISTORY;
		describe(sampler, &owner, ticks, &history);
		err = give_with_stacks(sampler, &owner, &history);
	}
	if (err || !(opts->samples & CS_ETM_SAMPLE_BRANCH) ||
	    (opts->branch_filter && !(branch->flags & opts->branch_filter)))
		return err;
	return give(sampler, &owner, ticks, &sample);
}

static int read_branch(struct reader *reader, const struct owner *owner,
		       const struct branch *branch)
{
	struct sampler *sampler = sampler_of(reader);
	int err = 0;

	if (unlikely(branch->flags & CS_ETM_FLAG_TRACE_BEGIN) &&
	    opts_of(sampler)->samples == CS_ETM_SAMPLE_HISTORY) {
		branch_ring__clear(&sampler->ring);
		sampler->stale_ring = true;
	}
	if (opts_of(sampler)->samples & (CS_ETM_SAMPLE_BRANCH | CS_ETM_SAMPLE_HISTORY))
		err = sample_branch(sampler, *owner, branch);
	owner->thread->brs_taken += branch->taken;
	/* The branch that ends a stretch leads to an interrupt's ip, but is in no stack of its own. */
	if ((branch->joins && !sampler->stale_ring) ||
	    (branch->taken && !(opts_of(sampler)->samples & CS_ETM_SAMPLE_INSTRUCTIONS)))
		branch_ring__push(&sampler->ring, branch->from, branch->to, branch->flags);
	return err;
}

/* Readies the sample that is due if no other stretch follows. */
static int end_stretch(struct reader *reader)
{
	struct sampler *sampler = sampler_of(reader);
	struct last_sample *last = &sampler->shared->last;
	struct moment moment = last_moment(reader->queue);
	struct ipc given = sampler->given[0];

	sampler->stale_ring = true;
	if (!(opts_of(sampler)->samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		return 0;
	last->sample = (struct cs_etm_sample){ .type = CS_ETM_SAMPLE_INSTRUCTIONS,
					       .period = sampler->cpu->instructions };
	last->owner = *moment.owner;
	last->holder = sampler;
	describe_moment(sampler, &moment, &last->sample);
	/* If another does follow, its first sample is owed these counts. */
	sampler->given[0] = given;
	add_callchain(sampler, moment.owner, &last->sample, last->callchain);
	return 0;
}

static int read_loss(struct reader *reader, const struct owner *owner, const struct gap *gap)
{
	struct cs_etm_sample sample = gap__sample(gap);

	return give(sampler_of(reader), owner, reader->queue->ticks, &sample);
}

static uint64_t cycles_due(struct reader *reader)
{
	struct sampler *sampler = sampler_of(reader);
	const struct cs_etm_session_opts *opts = opts_of(sampler);

	if (!(opts->samples & CS_ETM_SAMPLE_CYCLES))
		return UINT64_MAX;
	return opts->period - sampler->cpu->cycles;
}

static int read_cycles(struct reader *reader, uint64_t cycles, uint32_t since)
{
	struct sampler *sampler = sampler_of(reader);
	const struct cs_etm_session_opts *opts = opts_of(sampler);
	struct moment moment;

	sampler->counted = (struct ipc){ reader->queue->instructions - since,
					 sampler->counted.cycles + cycles };
	if (!(opts->samples & CS_ETM_SAMPLE_CYCLES) || !reader->queue->previous.count)
		return 0;
	sampler->cpu->cycles += cycles;
	if (sampler->cpu->cycles < opts->period)
		return 0;
	cycles = sampler->cpu->cycles;
	sampler->cpu->cycles = 0;
	moment = last_moment(reader->queue);
	return give_periodic(sampler, CS_ETM_SAMPLE_CYCLES, &moment, cycles);
}

static int read_transaction(struct reader *reader, uint32_t flags)
{
	struct moment moment = last_moment(reader->queue);

	if (!moment.place.range->count)
		return 0;
	return give(sampler_of(reader), moment.owner, moment.ticks,
		    &(struct cs_etm_sample){ .type = CS_ETM_SAMPLE_TRANSACTION,
					     .flags = flags,
					     .isa = moment.place.range->isa,
					     .insn_size = moment.place.range->last_size,
					     .ip = moment.place.address,
					     .period = 1 });
}

/* Otherwise a sample is made as its range goes by. */
static bool makes_spans(const struct sampler *sampler, const struct batch *batch)
{
	const struct synth *synth = sampler->reader.queue->synth;

	return synth->spans && !batch->cycles.nr && !synth->opts.skip_instructions &&
	       !synth->opts.skip_samples;
}

static uint64_t instructions_due(const struct sampler *sampler)
{
	return opts_of(sampler)->period - sampler->cpu->instructions;
}

static uint32_t next_dated(struct reader *reader, const struct batch *batch,
			   struct sequence sequence)
{
	const struct sampler *sampler = sampler_of(reader);

	if (!makes_spans(sampler, batch) ||
	    outline__instructions(reader->queue->outline) < instructions_due(sampler))
		return sequence.end;
	return sequence__find_instruction(batch, sequence, instructions_due(sampler));
}

static uint32_t next_entry(struct reader *reader, const struct batch *batch,
			   struct sequence sequence)
{
	struct sampler *sampler = sampler_of(reader);
	const struct cs_etm_session_opts *opts = opts_of(sampler);
	const struct queue *queue = reader->queue;
	uint64_t due;

	/* Until its first range has been taken, it is not known whose a context is. */
	if (!queue->identified && (opts->skip_instructions || opts->window == CS_ETM_WINDOW_BRS))
		return sequence.first;
	if (opts->skip_instructions && !queue->owner.wanted)
		return sequence.end;
	if (opts->skip_instructions)
		return sequence__find_instruction(batch, sequence,
						  opts->skip_instructions / SKIP_SHARES + 1);
	if (queue->synth->each_range)
		return sequence.first;
	if (!(opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) || makes_spans(sampler, batch))
		return sequence.end;
	if (opts->window != CS_ETM_WINDOW_BRS)
		return sequence__find_instruction(batch, sequence, instructions_due(sampler));
	due = brs_branches_due(sampler);
	return due <= queue->nr_pending ?
		       sequence.first :
		       sequence__find_taken(batch, sequence, due - queue->nr_pending);
}

/* Gives the samples that fall in the next @instructions, which are those of @span. */
static int sample_span(struct sampler *sampler, struct span *span, uint32_t instructions)
{
	struct queue *queue = sampler->reader.queue;
	uint64_t period = opts_of(sampler)->period, due = instructions_due(sampler);

	if (instructions < due) {
		sampler->cpu->instructions += instructions;
		return 0;
	}
	sampler->cpu->instructions = (instructions - due) % period;
	span->shared =
		(struct cs_etm_sample){ .type = CS_ETM_SAMPLE_INSTRUCTIONS, .period = period };
	describe(sampler, &queue->owner, queue->ticks, &span->shared);
	span->shared.position -= span->instructions;
	return synth__deliver_span(queue->synth, &queue->owner, span, &sampler->ring,
				   (instructions - due) / period + 1);
}

static int pass(struct reader *reader, const struct batch *batch, const struct outline *part)
{
	struct sampler *sampler = sampler_of(reader);
	struct cs_etm_session_opts *opts = opts_of(sampler);
	const struct owner *owner = &reader->queue->owner;
	uint32_t instructions = outline__instructions(part);
	struct span span;
	int err = 0;

	go_on(sampler);
	span__init(&span, reader->queue->synth, batch, part, instructions_due(sampler));
	if (opts->skip_instructions) {
		if (owner->wanted)
			opts->skip_instructions -= min_u64(instructions, opts->skip_instructions);
	} else if (opts->window == CS_ETM_WINDOW_BRS) {
		owner->thread->brs_instructions += instructions;
		owner->thread->brs_taken += outline__taken(part) - !!part->last.flags;
	} else if (opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) {
		err = sample_span(sampler, &span, instructions);
	}
	span__finish(&span, part, &sampler->ring);
	return err;
}

static void release(struct reader *reader, const struct batch *batch)
{
	branch_ring__release(&sampler_of(reader)->ring, batch);
}

int sampler__init(struct sampler *sampler, struct queue *queue, struct sampling *shared,
		  struct synth_cpu *cpu)
{
	static const struct reader_ops ops = {
		.branch = read_branch,
		.range = read_range,
		.end_stretch = end_stretch,
		.loss = read_loss,
		.cycles = read_cycles,
		.cycles_due = cycles_due,
		.transaction = read_transaction,
		.next_entry = next_entry,
		.next_dated = next_dated,
		.pass = pass,
		.release = release,
	};

	*sampler = (struct sampler){ .shared = shared, .cpu = cpu };
	queue__add_reader(queue, &sampler->reader, &ops);
	return branch_ring__init(&sampler->ring, queue->synth->opts.branch_depth);
}

struct batch *sampler__exit(struct sampler *sampler, struct batch *kept)
{
	struct last_sample *last = sampler->shared ? &sampler->shared->last : NULL;

	if (last && last->holder == sampler) {
		last->holder = NULL;
		swap(last->ring, sampler->ring);
		swap(last->batch, kept);
	}
	branch_ring__exit(&sampler->ring);
	return kept;
}

int sampling__finish(struct sampling *sampling, struct synth *synth)
{
	struct last_sample *last = &sampling->last;
	struct cs_etm_sample sample = last->sample;

	if (!sample.period)
		return 0;
	last->sample.period = 0;
	sample.nr_branches = branch_ring__settle(&last->ring);
	sample.branches = branch_ring__entries(&last->ring);
	return synth__deliver(synth, &last->owner, &sample);
}

struct batch *sampling__exit(struct sampling *sampling)
{
	struct batch *batch = sampling->last.batch;

	branch_ring__exit(&sampling->last.ring);
	sampling->last.ring = (struct branch_ring){};
	sampling->last.batch = NULL;
	return batch;
}

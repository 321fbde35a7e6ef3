// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/queue-samples.h"

#include "cs-etm-decoder/instruction.h"

/* An instruction of a range. T32 has two sizes, so there the code is read to move on. */
struct place {
	const struct range *range;
	uint32_t view, index;
	uint64_t address;
};

static unsigned int size_at(struct queue *queue, const struct place *place)
{
	uint8_t halfword[2];

	if (place->index + 1 == place->range->count)
		return place->range->last_size;
	if (place->range->isa != CS_ETM_T32)
		return 4;
	if (queue->ops->read_code(queue, place->view, place->address, halfword, 2) != 2)
		return 2;
	return t32__size(load_le16(halfword));
}

static void move_to(struct queue *queue, struct place *place, uint32_t index)
{
	if (index + 1 == place->range->count)
		place->address = place->range->end - place->range->last_size;
	else if (place->range->isa != CS_ETM_T32)
		place->address = place->range->start + 4ull * index;
	else
		for (; place->index < index; place->index++)
			place->address += size_at(queue, place);
	place->index = index;
}

static struct place last_place(const struct queue *queue)
{
	const struct range *range = &queue->previous;

	return (struct place){ range, queue->previous_owner.view, range->count - 1,
			       range->end - range->last_size };
}

static int emit(struct queue *queue, const struct owner *owner, uint64_t ticks,
		struct cs_etm_sample *sample)
{
	if (sample->type & (CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_BRANCH)) {
		struct ipc *given = &queue->given[sample->type == CS_ETM_SAMPLE_BRANCH];

		sample->ipc_instructions = queue->counted.instructions - given->instructions;
		sample->ipc_cycles = queue->counted.cycles - given->cycles;
		*given = queue->counted;
	}
	if (owner->in_transaction && sample->type != CS_ETM_SAMPLE_TRANSACTION)
		sample->flags |= CS_ETM_FLAG_IN_TX;
	sample->trace_time = ticks;
	sample->time = queue->ops->time(queue, ticks);
	if (sample->type == CS_ETM_SAMPLE_INSTRUCTIONS && owner != &queue->owner)
		return synth__hold(queue->synth, owner, sample);
	return synth__emit(queue->synth, owner, sample);
}

/* A sample with a stack, in the range that is current or else in the previous one. */
static int emit_periodic(struct queue *queue, enum cs_etm_sample_type type,
			 const struct place *place, uint64_t period)
{
	bool current = place->range != &queue->previous;
	struct cs_etm_sample sample = {
		.type = type,
		.flags = place->index + 1 == place->range->count ? place->range->flags : 0,
		.isa = place->range->isa,
		.insn_size = size_at(queue, place),
		.ip = place->address,
		.period = period,
		.nr_branches = branch_ring__settle(&queue->ring),
	};
	int err;

	sample.branches = branch_ring__entries(&queue->ring);
	err = emit(queue, current ? &queue->owner : &queue->previous_owner,
		   current ? queue->ticks : queue->previous_ticks, &sample);
	if (queue->synth->opts.window != CS_ETM_WINDOW_LAST && type == CS_ETM_SAMPLE_INSTRUCTIONS)
		branch_ring__clear(&queue->ring);
	return err;
}

static int sample_by_instructions(struct queue *queue, struct place *place)
{
	uint64_t period = queue->synth->opts.period, left = place->range->count;

	while (left >= period - queue->unsampled->instructions) {
		int err;

		left -= period - queue->unsampled->instructions;
		queue->unsampled->instructions = 0;
		move_to(queue, place, place->range->count - left - 1);
		err = emit_periodic(queue, CS_ETM_SAMPLE_INSTRUCTIONS, place, period);
		if (err)
			return err;
	}
	queue->unsampled->instructions += left;
	return 0;
}

/* Only ticks that pass inside a stretch count, or every long gap would end in a sample. */
static int sample_by_ticks(struct queue *queue, struct place *place)
{
	struct period_count *count = queue->unsampled;
	uint64_t instructions = count->instructions += place->range->count;

	if (queue->previous.count && queue->previous_ticks &&
	    queue->ticks > queue->previous_ticks) {
		count->ticks += queue->ticks - queue->previous_ticks;
		queue->synth->traced_ticks += queue->ticks - queue->previous_ticks;
	}
	if (count->ticks < queue->synth->opts.period)
		return 0;
	count->ticks %= queue->synth->opts.period;
	count->instructions = 0;
	move_to(queue, place, place->range->count - 1);
	return emit_periodic(queue, CS_ETM_SAMPLE_INSTRUCTIONS, place, instructions);
}

/* How many more taken branches end the period, with a full stack. */
static uint64_t brs_branches_due(struct queue *queue)
{
	const struct cs_etm_session_opts *opts = &queue->synth->opts;
	uint64_t taken = queue->owner.thread->brs_taken;

	return max_u64(opts->period - min_u64(taken, opts->period),
		       opts->branch_depth - branch_ring__settle(&queue->ring));
}

/* The range has just been branched to, if anything is due. */
static int sample_by_branches(struct queue *queue, const struct place *place)
{
	struct synth_thread *thread = queue->owner.thread;
	uint64_t instructions = thread->brs_instructions + 1;

	thread->brs_instructions += place->range->count;
	if (brs_branches_due(queue))
		return 0;
	thread->brs_instructions = place->range->count - 1;
	thread->brs_taken = 0;
	return emit_periodic(queue, CS_ETM_SAMPLE_INSTRUCTIONS, place, instructions);
}

/* Leaves in @range what is not to be skipped. */
static void skip_instructions(struct queue *queue, struct range *range)
{
	uint64_t *skip = &queue->synth->opts.skip_instructions;
	struct place place = { range, queue->owner.view, 0, range->start };
	uint32_t count = min_u64(*skip, range->count);

	if (count < range->count)
		move_to(queue, &place, count);
	range->start = place.address;
	range->count -= count;
	*skip -= count;
}

int queue__sample_range(struct queue *queue, const struct range *range)
{
	const struct cs_etm_session_opts *opts = &queue->synth->opts;
	struct place place;
	struct range rest;
	int err = 0;

	if (unlikely(opts->skip_instructions)) {
		if (!queue->owner.wanted)
			return 0;
		rest = *range;
		skip_instructions(queue, &rest);
		if (!rest.count)
			return 0;
		range = &rest;
	}
	place = (struct place){ range, queue->owner.view, 0, range->start };
	if (!(opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		err = 0;
	else if (opts->window == CS_ETM_WINDOW_BRS)
		err = sample_by_branches(queue, &place);
	else if (opts->period_unit == CS_ETM_PERIOD_TICKS)
		err = sample_by_ticks(queue, &place);
	else
		err = sample_by_instructions(queue, &place);
	if (err || !(opts->samples & CS_ETM_SAMPLE_RANGE))
		return err;
	return emit(queue, &queue->owner, queue->ticks,
		    &(struct cs_etm_sample){ .type = CS_ETM_SAMPLE_RANGE,
					     .flags = range->flags,
					     .isa = range->isa,
					     .insn_size = range->last_size,
					     .addr_space = queue->owner.view,
					     .ip = range->start,
					     .addr = range->end,
					     .period = range->count });
}

uint32_t queue__next_sampled_entry(struct queue *queue, const struct batch *batch, struct run run)
{
	const struct cs_etm_session_opts *opts = &queue->synth->opts;
	uint64_t due;

	if (!queue->owner.wanted && opts->skip_instructions)
		return run.end;
	if (opts->skip_instructions || queue->synth->follows_branches ||
	    (opts->samples & CS_ETM_SAMPLE_RANGE))
		return run.first;
	if (!(opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		return run.end;
	if (opts->window == CS_ETM_WINDOW_BRS) {
		due = brs_branches_due(queue);
		if (due <= queue->nr_leaps)
			return run.first;
		return run__find_taken(batch, run, due - queue->nr_leaps);
	}
	if (opts->period_unit == CS_ETM_PERIOD_TICKS)
		return run.first;
	return run__find_instruction(batch, run, opts->period - queue->unsampled->instructions);
}

int queue__sample_remainder(struct queue *queue)
{
	struct place place = last_place(queue);

	if (!(queue->synth->opts.samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		return 0;
	return emit_periodic(queue, CS_ETM_SAMPLE_INSTRUCTIONS, &place,
			     queue->unsampled->instructions);
}

int queue__sample_leap(struct queue *queue, const struct leap *leap)
{
	const uint32_t exception_return = CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INTERRUPT;
	struct owner owner = queue->previous_owner;
	struct cs_etm_sample sample = { .type = CS_ETM_SAMPLE_BRANCH,
					.flags = leap->flags,
					.isa = queue->previous.isa,
					.insn_size = leap->size,
					.addr_space = leap->to_view,
					.ip = leap->from,
					.addr = leap->to,
					.period = 1 };

	if (leap->to == UNKNOWN_ADDRESS) {
		sample.flags |= CS_ETM_FLAG_TRACE_END;
		sample.addr = 0;
	} else if ((leap->flags & exception_return) == exception_return &&
		   leap->to == owner.thread->syscall_return) {
		sample.flags ^= CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_SYSCALL;
		owner.thread->syscall_return = 0;
	}
	owner.view = leap->view;
	owner.cpumode = leap->cpumode;
	return emit(queue, &owner, queue->previous_ticks, &sample);
}

int queue__sample_begin(struct queue *queue, const struct range *range)
{
	return emit(queue, &queue->owner, queue->ticks,
		    &(struct cs_etm_sample){ .type = CS_ETM_SAMPLE_BRANCH,
					     .flags = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_TRACE_BEGIN,
					     .isa = range->isa,
					     .addr_space = queue->owner.view,
					     .addr = range->start,
					     .period = 1 });
}

int queue__sample_cycles(struct queue *queue, uint64_t cycles)
{
	const struct cs_etm_session_opts *opts = &queue->synth->opts;
	struct place place = last_place(queue);

	queue->counted = (struct ipc){ queue->instructions, queue->counted.cycles + cycles };
	if (!(opts->samples & CS_ETM_SAMPLE_CYCLES) || !queue->previous.count)
		return 0;
	cycles += queue->unsampled->cycles;
	queue->unsampled->cycles = cycles < opts->period ? cycles : 0;
	return cycles < opts->period ? 0 :
				       emit_periodic(queue, CS_ETM_SAMPLE_CYCLES, &place, cycles);
}

int queue__sample_transaction(struct queue *queue, uint32_t flags)
{
	struct cs_etm_sample sample = { .type = CS_ETM_SAMPLE_TRANSACTION,
					.flags = flags,
					.period = 1 };

	queue->owner.in_transaction = flags & CS_ETM_FLAG_IN_TX;
	if (!queue->previous.count)
		return 0;
	sample.isa = queue->previous.isa;
	sample.insn_size = queue->previous.last_size;
	sample.ip = last_place(queue).address;
	return emit(queue, &queue->previous_owner, queue->previous_ticks, &sample);
}

int queue__sample_loss(struct queue *queue, const struct owner *owner, const struct gap *gap)
{
	return emit(queue, owner, queue->ticks,
		    &(struct cs_etm_sample){
			    .type = CS_ETM_SAMPLE_LOSS,
			    .loss = gap->cause,
			    .ip = gap->address == UNKNOWN_ADDRESS ? 0 : gap->address });
}

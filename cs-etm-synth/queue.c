// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/queue.h"

#include "cs-etm-synth/queue-samples.h"

/* So many that all CPUs together do not get past the end of what is to be skipped. */
#define SKIP_SHARES CS_ETM_MAX_CPUS

static const uint32_t exception_flags[] = {
	[EXCEPTION_SYSCALL] = CS_ETM_FLAG_SYSCALL,
	[EXCEPTION_INTERRUPT] = CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC,
	[EXCEPTION_FAULT] = CS_ETM_FLAG_INTERRUPT,
};

int queue__init(struct queue *queue, struct synth *synth, const struct queue_ops *ops,
		struct period_count *count)
{
	*queue = (struct queue){
		.synth = synth, .ops = ops, .unsampled = count, .context.level = UNKNOWN_LEVEL
	};
	return branch_ring__init(&queue->ring, synth->opts.branch_depth);
}

void queue__exit(struct queue *queue)
{
	branch_ring__exit(&queue->ring);
}

/* Done late, at the first range of a context, because only then is its date known. */
static int identify(struct queue *queue, uint64_t address)
{
	const struct cs_etm_session_opts *opts = &queue->synth->opts;
	struct owner *owner = &queue->owner;
	bool in_transaction = owner->in_transaction;
	int err = queue->ops->identify(queue, address, owner);

	owner->in_transaction = in_transaction;
	owner->wanted =
		!opts->wants || opts->wants(opts->context, owner->pid, owner->tid, owner->cpu);
	return err;
}

static int end_straight_run(struct queue *queue)
{
	const struct range *last = &queue->previous;
	uint32_t view = queue->previous_owner.view, count = queue->straight_count;

	queue->straight_count = 0;
	if (!count)
		return 0;
	return tally_table__add(
		&queue->synth->tally->runs,
		tally_key(queue->straight_start, view, last->end - last->last_size, view), count,
		1);
}

static int count_leap(struct queue *queue, const struct leap *leap)
{
	if (!queue->synth->tally || leap->to == UNKNOWN_ADDRESS ||
	    (leap->flags & (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT)))
		return 0;
	return tally_table__add(&queue->synth->tally->branches,
				tally_key(leap->from, leap->view, leap->to, leap->to_view),
				leap->flags, 1);
}

static void aim_newest_leap(struct queue *queue, uint64_t to, uint32_t view)
{
	if (queue->nr_leaps) {
		queue->leaps[queue->nr_leaps - 1].to = to;
		queue->leaps[queue->nr_leaps - 1].to_view = view;
	}
}

/* Gives out the leaps. They enter the history only if the stretch goes on. */
static int flush_leaps(struct queue *queue, bool goes_on)
{
	unsigned int nr = queue->nr_leaps;
	int err = 0;

	queue->nr_leaps = 0;
	queue->previous_owner.thread->brs_taken += nr;
	for (const struct leap *leap = queue->leaps; leap < queue->leaps + nr && !err; leap++) {
		if (goes_on)
			branch_ring__push(&queue->ring, leap->from, leap->to, leap->flags);
		err = queue->synth->follows_branches ? queue__sample_leap(queue, leap) :
						       count_leap(queue, leap);
	}
	return err;
}

static int end_stretch(struct queue *queue)
{
	int err = end_straight_run(queue) ?: queue__sample_remainder(queue);

	branch_ring__clear(&queue->ring);
	return err;
}

/* @address is where trace was heading, if that is known. */
static int stop(struct queue *queue, uint64_t address, uint32_t view)
{
	struct leap *newest = &queue->leaps[queue->nr_leaps - !!queue->nr_leaps];
	struct leap counted = *newest;
	int err;

	if (!queue->previous.count)
		return 0;
	counted.to = queue->nr_leaps ? address : UNKNOWN_ADDRESS;
	counted.to_view = view;
	if (!queue->nr_leaps) {
		newest->flags = CS_ETM_FLAG_BRANCH;
		queue->nr_leaps = queue->synth->follows_branches;
	}
	err = end_stretch(queue) ?: flush_leaps(queue, false) ?: count_leap(queue, &counted);
	queue->previous.count = 0;
	queue->identified = false;
	return err;
}

/* Joins what came before to the range that starts with @first. */
static int arrive(struct queue *queue, const struct range *first)
{
	bool same_thread;
	int err = 0;

	/* No branch leads here, as when the engines part ways on damaged trace. */
	if (unlikely(!queue->nr_leaps && first->start != queue->previous.end))
		err = stop(queue, UNKNOWN_ADDRESS, 0);
	if (unlikely(!queue->identified)) {
		err = err ?: identify(queue, first->start);
		if (err)
			return err;
		queue->identified = true;
		queue->doubt = queue->ops->in_doubt(queue, queue->owner.view, first->start);
	}
	if (!queue->previous.count)
		return queue->synth->follows_branches ? queue__sample_begin(queue, first) : 0;
	same_thread = queue->owner.thread == queue->previous_owner.thread;
	if (unlikely(!same_thread))
		err = end_stretch(queue);
	if (err || !queue->nr_leaps)
		return err;
	aim_newest_leap(queue, first->start, queue->owner.view);
	return flush_leaps(queue, same_thread);
}

static void add_instructions(struct queue *queue, uint64_t instructions, uint64_t taken)
{
	queue->instructions += instructions;
	queue->owner.thread->instructions += instructions;
	queue->doubtful_instructions += queue->doubt ? instructions : 0;
	queue->synth->taken_branches += taken;
}

/* Makes @range the previous one. */
static void depart(struct queue *queue, const struct range *range)
{
	queue->previous = *range;
	queue->previous_owner = queue->owner;
	queue->previous_ticks = queue->ticks;
	queue->nr_leaps = !!range->flags;
	queue->leaps[0] = (struct leap){ .from = range->end - range->last_size,
					 .to = UNKNOWN_ADDRESS,
					 .flags = range->flags,
					 .view = queue->owner.view,
					 .cpumode = queue->owner.cpumode,
					 .size = range->last_size };
}

static int take_range(struct queue *queue, const struct range *range)
{
	int err = arrive(queue, range) ?: queue__sample_range(queue, range);

	if (err)
		return err;
	add_instructions(queue, range->count, !!range->flags);
	depart(queue, range);
	if (!queue->synth->tally)
		return 0;
	if (!queue->straight_count)
		queue->straight_start = range->start;
	queue->straight_count += range->count;
	return range->flags ? end_straight_run(queue) : 0;
}

static int take_gap(struct queue *queue, struct gap gap)
{
	bool ends_stretch = queue->previous.count;
	int err;

	queue->ops->gap(queue, &gap);
	if (gap.continued)
		return 0;
	err = stop(queue, gap.address, gap.view);
	if (err || !gap.cause)
		return err;
	if (ends_stretch && gap.address == UNKNOWN_ADDRESS)
		return queue__sample_loss(queue, &queue->previous_owner, &gap);
	return identify(queue, gap.address) ?: queue__sample_loss(queue, &queue->owner, &gap);
}

static int take_exception(struct queue *queue, const struct exception *exception)
{
	struct leap leap = { .from = exception->resume,
			     .to = UNKNOWN_ADDRESS,
			     .flags = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL |
				      exception_flags[exception->class],
			     .view = queue->context.view };
	int err = end_straight_run(queue);

	if (err || !queue->previous.count)
		return err;
	if (!queue->nr_leaps && exception->class == EXCEPTION_SYSCALL) {
		leap.size = queue->previous.last_size;
		leap.from = queue->previous.end - leap.size;
		if (!queue->previous_owner.thread->syscall_return || !queue->context.level)
			queue->previous_owner.thread->syscall_return = queue->previous.end;
	} else if (exception->resume == UNKNOWN_ADDRESS) {
		/* Without its target, the branch before cannot be joined to anything. */
		if (queue->nr_leaps)
			return stop(queue, UNKNOWN_ADDRESS, 0);
		leap.from = queue->previous.end;
	}
	/* It may come straight after a return, before anything has run in the new context. */
	err = queue->identified ? 0 : identify(queue, leap.from);
	if (err)
		return err;
	leap.cpumode = queue->owner.cpumode;
	aim_newest_leap(queue, leap.from, leap.view);
	if (queue->nr_leaps == ARRAY_SIZE(queue->leaps))
		err = flush_leaps(queue, true);
	queue->leaps[queue->nr_leaps++] = leap;
	queue->identified = false;
	return err;
}

static int take_context(struct queue *queue, const struct context *context)
{
	bool other_ids = !context__same_ids(context, &queue->context);
	int err;

	if (!other_ids && context->level == queue->context.level &&
	    context->view == queue->context.view)
		return 0;
	queue->context = *context;
	queue->identified = false;
	if (!queue->previous.count)
		return 0;
	if (!other_ids)
		return context->view == queue->previous_owner.view ? 0 : end_straight_run(queue);
	/* The thread's last sample cannot wait for the next range: it may run elsewhere by then. */
	err = identify(queue, queue->previous.start);
	if (err || queue->owner.thread == queue->previous_owner.thread)
		return err ?: end_straight_run(queue);
	return end_stretch(queue);
}

int queue__take(struct queue *queue, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_RANGE:
		return take_range(queue, &packet->range);
	case PACKET_EXCEPTION:
		return take_exception(queue, &packet->exception);
	case PACKET_CONTEXT:
		return take_context(queue, &packet->context);
	case PACKET_CYCLES:
		return queue__sample_cycles(queue, packet->cycles);
	case PACKET_TRANSACTION:
		return queue__sample_transaction(queue, packet->transaction);
	case PACKET_GAP:
		return take_gap(queue, packet->gap);
	default:
		return -EINVAL;
	}
}

uint32_t queue__find_sample(struct queue *queue, const struct batch *batch, struct run run)
{
	if (queue->synth->tally)
		return run.end;
	/* Until its first range has been taken, nothing is known of a context. */
	return queue->identified ? queue__next_sampled_entry(queue, batch, run) : run.first;
}

uint32_t queue__find_unskipped(const struct queue *queue, const struct batch *batch, struct run run)
{
	uint64_t share = queue->synth->opts.skip_instructions / SKIP_SHARES;

	return queue->identified ? run__find_instruction(batch, run, share + 1) : run.first;
}

/* Takes the ranges of @step from @first up to, but without, @end. */
static int take_ranges(struct queue *queue, const struct step *step, uint32_t first, uint32_t end)
{
	int err = 0;

	for (uint32_t i = first; i < end && !err; i++)
		err = take_range(queue, step->ranges[i]);
	return err;
}

int queue__take_step(struct queue *queue, const struct step *step)
{
	return take_ranges(queue, step, 0, step->nr_ranges);
}

static int take_entries(struct queue *queue, const struct batch *batch, struct run run)
{
	int err = 0;

	for (uint32_t i = run.first; i < run.end && !err; i++)
		err = queue__take_step(queue, batch->log.items[i].step);
	return err;
}

static uint32_t ranges_through_last_taken(const struct step *step)
{
	uint32_t nr = step->nr_ranges;

	while (!step->ranges[nr - 1]->flags)
		nr--;
	return nr;
}

/* Counts the ends of a run. tally__add_batch() has counted its middle. */
static int count_run(struct queue *queue, const struct batch *batch, struct run run)
{
	uint64_t instructions = queue->instructions + run__instructions(batch, run);
	uint64_t taken = queue->synth->taken_branches + run__taken(batch, run);
	uint32_t first = run__find_taken(batch, run, 1), last;
	const struct step *head, *tail;
	int err = take_entries(queue, batch, (struct run){ run.first, first });

	if (err || first == run.end)
		return err;
	last = run__find_taken(batch, run, run__taken(batch, run));
	head = batch->log.items[first].step;
	tail = batch->log.items[last].step;
	err = take_ranges(queue, head, 0, ranges_through_last_taken(head));
	if (err)
		return err;
	depart(queue, tail->last_taken);
	err = take_ranges(queue, tail, ranges_through_last_taken(tail), tail->nr_ranges) ?:
		      take_entries(queue, batch, (struct run){ last + 1, run.end });
	add_instructions(queue, instructions - queue->instructions,
			 taken - queue->synth->taken_branches);
	return err;
}

int queue__skip(struct queue *queue, const struct batch *batch, struct run run)
{
	uint32_t instructions = run__instructions(batch, run), taken = run__taken(batch, run);
	const struct step *last = batch->log.items[run.end - 1].step;
	struct cs_etm_session_opts *opts = &queue->synth->opts;
	struct synth_thread *thread = queue->owner.thread;
	int err;

	if (queue->synth->tally)
		return count_run(queue, batch, run);
	err = arrive(queue, batch->log.items[run.first].step->ranges[0]);
	if (err)
		return err;
	branch_ring__push_run(&queue->ring, batch, run);
	add_instructions(queue, instructions, taken);
	depart(queue, last->ranges[last->nr_ranges - 1]);
	if (opts->skip_instructions) {
		if (queue->owner.wanted)
			opts->skip_instructions -= min_u64(instructions, opts->skip_instructions);
	} else if (opts->window == CS_ETM_WINDOW_BRS) {
		thread->brs_instructions += instructions;
		thread->brs_taken += taken - queue->nr_leaps;
	} else if (opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) {
		queue->unsampled->instructions += instructions;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/queue.h"

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-synth/loss.h"

#define for_each_reader(each, queue) \
	for (struct reader *const *link_ = (queue)->readers, *(each); ((each) = *link_); link_++)

/* Calls @op of each reader that has it, until one fails. */
#define tell_readers(queue, op, ...)                                              \
	({                                                                        \
		int err_ = 0;                                                     \
		for_each_reader(each_, queue) if (!err_ && each_->ops->op) err_ = \
			each_->ops->op(each_, ##__VA_ARGS__);                     \
		err_;                                                             \
	})

static const uint32_t exception_flags[] = {
	[EXCEPTION_SYSCALL] = CS_ETM_FLAG_SYSCALL,
	[EXCEPTION_INTERRUPT] = CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC,
	[EXCEPTION_FAULT] = CS_ETM_FLAG_INTERRUPT,
};

void queue__init(struct queue *queue, struct synth *synth, const struct queue_ops *ops)
{
	*queue = (struct queue){ .synth = synth, .ops = ops, .context.level = UNKNOWN_LEVEL };
}

void queue__add_reader(struct queue *queue, struct reader *reader, const struct reader_ops *ops)
{
	struct reader **link = queue->readers;

	while (*link)
		link++;
	*link = reader;
	*reader = (struct reader){ ops, queue };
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

static bool is_exception_return(const struct branch *branch)
{
	return (branch->flags & CS_ETM_FLAG_RETURN) && (branch->flags & CS_ETM_FLAG_INTERRUPT);
}

/* Where the exception @branch returns to; 0 if it is none. */
static uint64_t exception_resumes_at(const struct branch *branch)
{
	bool enters = (branch->flags & CS_ETM_FLAG_CALL) &&
		      (branch->flags & (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT));

	return enters ? branch->from + branch->size : 0;
}

static int give_branch(struct queue *queue, const struct owner *owner, struct branch *branch)
{
	struct synth_thread *thread = owner->thread;

	if (unlikely(is_exception_return(branch)) && !(branch->flags & CS_ETM_FLAG_TRACE_END) &&
	    branch->to == thread->syscall_return) {
		branch->flags ^= CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_SYSCALL;
		thread->syscall_return = 0;
	}
	if (unlikely(branch->flags & CS_ETM_FLAG_TRACE_END)) {
		thread->resumes_at = exception_resumes_at(branch);
		thread->interrupted = branch->flags & CS_ETM_FLAG_ASYNC;
	}
	branch->flags |= synth_thread__take_flags(thread);
	return tell_readers(queue, branch, owner, branch);
}

static int give_pending(struct queue *queue, bool joins)
{
	unsigned int nr = queue->nr_pending;
	int err = 0;

	queue->nr_pending = 0;
	for (unsigned int i = 0; i < nr && !err; i++) {
		queue->pending[i].joins = joins;
		err = give_branch(queue, &queue->previous_owner, &queue->pending[i]);
	}
	return err;
}

static void aim_newest(struct queue *queue, uint64_t to, uint32_t view)
{
	if (queue->nr_pending) {
		queue->pending[queue->nr_pending - 1].to = to;
		queue->pending[queue->nr_pending - 1].to_view = view;
	}
}

static int end_stretch(struct queue *queue)
{
	bool in_stretch = queue->in_stretch;

	queue->in_stretch = false;
	return in_stretch ? tell_readers(queue, end_stretch) : 0;
}

/* Where the previous range's direct branch leads, or 0 if its code cannot be read. */
static uint64_t coded_target(struct queue *queue)
{
	const struct branch *branch = queue->pending;
	uint8_t code[4] = {};
	uint64_t target;

	if (queue->synth->ops->read_code(queue->synth, branch->view, branch->from, code,
					 branch->size) < branch->size)
		return 0;
	target = instruction__classify(location__make(branch->from, branch->isa), load_le32(code),
				       false)
			 .target;
	return target == UNKNOWN_LOCATION ? 0 : location__address(target);
}

/* @address is where trace was heading, if that is known. */
static int stop(struct queue *queue, uint64_t address, uint32_t view)
{
	int err;

	if (!queue->previous.count)
		return 0;
	if (!queue->nr_pending) {
		queue->pending[0].flags = CS_ETM_FLAG_BRANCH;
		queue->nr_pending = 1;
	} else if (queue->nr_pending == 1 && address == UNKNOWN_ADDRESS && queue->previous.flags &&
		   !(queue->previous.flags & CS_ETM_FLAG_INDIRECT)) {
		queue->pending[0].coded_target = coded_target(queue);
	}
	queue->pending[queue->nr_pending - 1].flags |= CS_ETM_FLAG_TRACE_END;
	aim_newest(queue, address, view);
	err = end_stretch(queue);
	if (!err)
		err = give_pending(queue, false);
	queue->previous.count = 0;
	queue->identified = false;
	return err;
}

static void note_program(const struct owner *owner)
{
	struct synth_thread *thread = owner->thread;

	if (owner->program && thread->program && owner->program != thread->program)
		thread->next_flags |= CS_ETM_FLAG_EXEC;
	thread->program = owner->program ?: thread->program;
}

/* The return from execve() already belongs to the new program, which may fault at once. */
static void note_return(const struct queue *queue)
{
	if (queue->nr_pending && is_exception_return(queue->pending))
		note_program(&queue->owner);
}

/* A thread that comes back into view may have run in trace that was lost, or given to another. */
static void note_resumption(const struct queue *queue)
{
	struct synth_thread *thread = queue->owner.thread;

	if (thread->losses != queue->synth->losses || queue->owner.guessed)
		thread->next_flags |= CS_ETM_FLAG_AFTER_LOSS;
	thread->losses = queue->synth->losses;
}

static int begin(struct queue *queue, const struct range *first)
{
	const struct owner *owner = &queue->owner;
	struct branch branch = { .to = first->start,
				 .flags = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_TRACE_BEGIN,
				 .view = owner->view,
				 .to_view = owner->view,
				 .cpumode = owner->cpumode,
				 .isa = first->isa };

	note_program(owner);
	note_resumption(queue);
	/* A thread in a loop may be resumed just where a counter's interrupt paused it. */
	if (queue->synth->pauses &&
	    (first->start != owner->thread->resumes_at || owner->thread->interrupted))
		branch.flags |= CS_ETM_FLAG_AFTER_PAUSE;
	return give_branch(queue, owner, &branch);
}

static int arrive_in_context(struct queue *queue, const struct range *first)
{
	int err = identify(queue, first->start);

	if (err)
		return err;
	queue->identified = true;
	queue->owner.in_doubt = queue->ops->in_doubt(queue, queue->owner.view, first->start);
	if (!queue->previous.count)
		return begin(queue, first);
	aim_newest(queue, first->start, queue->owner.view);
	if (queue->owner.thread == queue->previous_owner.thread) {
		note_return(queue);
		err = give_pending(queue, true);
	} else {
		note_resumption(queue);
		err = end_stretch(queue);
		if (!err)
			err = give_pending(queue, false);
	}
	note_program(&queue->owner);
	return err;
}

/* Joins what came before to the range that starts with @first. */
static inline int arrive(struct queue *queue, const struct range *first)
{
	/* No branch leads here, as when the engines part ways on damaged trace. */
	if (unlikely(!queue->nr_pending && first->start != queue->previous.end)) {
		int err = stop(queue, UNKNOWN_ADDRESS, 0);

		if (err)
			return err;
	}
	if (unlikely(!queue->identified))
		return arrive_in_context(queue, first);
	aim_newest(queue, first->start, queue->owner.view);
	return give_pending(queue, true);
}

/* Counts what ran, and makes its @last range the previous one. */
static void depart(struct queue *queue, const struct range *last, uint64_t instructions,
		   uint64_t taken)
{
	queue->instructions += instructions;
	queue->owner.thread->instructions += instructions;
	queue->doubtful_instructions += queue->owner.in_doubt ? instructions : 0;
	queue->synth->taken_branches += taken;
	queue->previous = *last;
	queue->previous_owner = queue->owner;
	queue->previous_ticks = queue->ticks;
	queue->in_stretch = true;
	queue->nr_pending = !!last->flags;
	queue->pending[0] = (struct branch){ .from = last->end - last->last_size,
					     .flags = last->flags,
					     .view = queue->owner.view,
					     .size = last->last_size,
					     .cpumode = queue->owner.cpumode,
					     .isa = last->isa,
					     .taken = last->flags };
}

static int take_range(struct queue *queue, const struct range *range)
{
	int err = arrive(queue, range);

	if (!err)
		err = tell_readers(queue, range, range);
	if (!err)
		depart(queue, range, range->count, !!range->flags);
	return err;
}

static int take_gap(struct queue *queue, struct gap gap)
{
	bool of_previous = queue->previous.count && gap.address == UNKNOWN_ADDRESS;
	int err;

	queue->ops->gap(queue, &gap);
	if (gap.continued)
		return 0;
	err = stop(queue, gap.address, gap.view);
	if (!err && gap.cause && !of_previous)
		err = identify(queue, gap.address);
	if (err || !gap.cause)
		return err;
	queue->synth->losses += loss__hides_calls(gap.cause);
	return tell_readers(queue, loss, of_previous ? &queue->previous_owner : &queue->owner,
			    &gap);
}

/* A thread that is interrupted again before it has run anything still has its calls. */
static int take_empty_stretch(struct queue *queue, struct branch *interrupt)
{
	struct range none = { .start = interrupt->from, .isa = interrupt->isa };
	int err;

	if (queue->synth->opts.samples != CS_ETM_SAMPLE_HISTORY ||
	    !(interrupt->flags & CS_ETM_FLAG_INTERRUPT))
		return 0;
	err = identify(queue, none.start);
	if (err || queue->owner.thread->resumes_at != none.start)
		return err;
	queue->previous_ticks = queue->ticks;
	interrupt->flags |= CS_ETM_FLAG_TRACE_END;
	interrupt->cpumode = queue->owner.cpumode;
	interrupt->to = UNKNOWN_ADDRESS;
	return begin(queue, &none) ?: give_branch(queue, &queue->owner, interrupt);
}

static int take_exception(struct queue *queue, const struct exception *exception)
{
	struct synth_thread *thread = queue->previous_owner.thread;
	struct branch branch = { .from = exception->resume,
				 .flags = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL |
					  exception_flags[exception->class],
				 .view = queue->context.view,
				 .isa = queue->previous.isa,
				 .taken = true };
	int err = 0;

	if (!queue->previous.count)
		return take_empty_stretch(queue, &branch);
	if (!queue->nr_pending && exception->class == EXCEPTION_SYSCALL) {
		branch.size = queue->previous.last_size;
		branch.from = queue->previous.end - branch.size;
		if (!thread->syscall_return || !queue->context.level)
			thread->syscall_return = queue->previous.end;
	} else if (exception->resume == UNKNOWN_ADDRESS) {
		/* Cortex-M goes straight from one handler's return to the next handler. */
		if (exception->chained && queue->nr_pending == 1 &&
		    is_exception_return(queue->pending)) {
			queue->pending[0].flags |= CS_ETM_FLAG_TAIL_CHAIN;
			return 0;
		}
		/* Without its target, the branch before cannot be joined to anything. */
		if (queue->nr_pending)
			return stop(queue, UNKNOWN_ADDRESS, 0);
		branch.from = queue->previous.end;
	}
	/* It may come straight after a return, before anything has run in the new context. */
	if (!queue->identified) {
		err = identify(queue, branch.from);
		if (err)
			return err;
		note_return(queue);
	}
	branch.cpumode = queue->owner.cpumode;
	aim_newest(queue, branch.from, branch.view);
	if (queue->nr_pending == ARRAY_SIZE(queue->pending))
		err = give_pending(queue, queue->in_stretch);
	queue->pending[queue->nr_pending++] = branch;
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
	if (!queue->previous.count || !other_ids)
		return 0;
	/* The end of the stretch cannot wait for the next range: the thread may run elsewhere by then. */
	err = identify(queue, queue->previous.start);
	if (err || queue->owner.thread == queue->previous_owner.thread)
		return err;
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
	case PACKET_TRANSACTION:
		queue->owner.in_transaction = packet->transaction & CS_ETM_FLAG_IN_TX;
		return tell_readers(queue, transaction, packet->transaction);
	case PACKET_GAP:
		return take_gap(queue, packet->gap);
	default:
		return -EINVAL;
	}
}

int queue__take_cycles(struct queue *queue, uint64_t cycles, uint32_t since)
{
	return tell_readers(queue, cycles, cycles, since);
}

uint64_t queue__cycles_due(struct queue *queue)
{
	uint64_t due = UINT64_MAX;

	for_each_reader(reader, queue) if (reader->ops->cycles_due) due =
		min_u64(due, reader->ops->cycles_due(reader));
	return due;
}

int queue__take_entry(struct queue *queue, const struct batch *batch, uint32_t entry)
{
	int err = 0;

	for (uint32_t i = 0; i < batch__step(batch, entry)->nr_ranges && !err; i++) {
		struct range range = batch__range(batch, entry, i);

		err = take_range(queue, &range);
	}
	return err;
}

uint32_t queue__next_entry(struct queue *queue, const struct batch *batch, struct sequence sequence)
{
	for_each_reader(reader, queue) if (reader->ops->next_entry && sequence.first < sequence.end)
		sequence.end = reader->ops->next_entry(reader, batch, sequence);
	return sequence.end;
}

uint32_t queue__next_dated(struct queue *queue, const struct batch *batch, struct sequence sequence)
{
	for_each_reader(reader, queue) if (reader->ops->next_dated && sequence.first < sequence.end)
		sequence.end = reader->ops->next_dated(reader, batch, sequence);
	return sequence.end;
}

uint32_t queue__reach(struct queue *queue, const struct batch *batch, struct sequence sequence)
{
	for_each_reader(reader, queue) if (reader->ops->reach) sequence.end =
		reader->ops->reach(reader, batch, sequence);
	return sequence.end;
}

int queue__pass(struct queue *queue, const struct batch *batch, const struct outline *part)
{
	int err = arrive(queue, &part->first);

	if (!err)
		err = tell_readers(queue, pass, batch, part);
	if (!err)
		depart(queue, &part->last, outline__instructions(part), outline__taken(part));
	return err;
}

void queue__release(struct queue *queue, const struct batch *batch)
{
	for_each_reader(reader, queue) if (reader->ops->release)
		reader->ops->release(reader, batch);
}

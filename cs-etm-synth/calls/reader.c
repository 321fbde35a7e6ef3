// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/reader.h"

#include "cs-etm-synth/calls/digest.h"
#include "cs-etm-synth/calls/policies.h"

#define MAX_SWITCH_CODE 256 /* bytes at the end of a range that are searched */

/* The part of a section that is being passed. */
struct passage {
	struct calls_reader *reader;
	struct thread_calls *thread;
	const struct digest *digest;
	struct section start, end; /* of the whole section */
	uint32_t from, to;	   /* positions */
};

static struct calls_reader *calls_reader_of(struct reader *reader)
{
	return container_of(reader, struct calls_reader, reader);
}

/* A thread that seems to be on two CPUs at once is two threads, whose calls must not be mixed. */
static struct thread_calls *claim(struct thread_calls *thread, const struct owner *owner)
{
	if (unlikely(owner->guessed) && thread->cpu != owner->cpu && !thread->stack.stop.stopped)
		call_stack__clear(&thread->stack);
	thread->cpu = owner->cpu;
	return thread;
}

/* NULL if memory ran out. */
static struct thread_calls *thread_of(struct calls *calls, const struct owner *owner)
{
	struct thread_calls *thread;

	if (likely(owner->thread->stack))
		return claim(container_of(owner->thread->stack, struct thread_calls, stack), owner);
	thread = calloc(1, sizeof(*thread));
	if (!thread || array__push(&calls->threads, thread)) {
		free(thread);
		return NULL;
	}
	if (call_stack__init(&thread->stack))
		return NULL;
	thread->sample.type = CS_ETM_SAMPLE_CALL;
	thread->cpu = owner->cpu;
	owner->thread->stack = &thread->stack;
	return thread;
}

static int follow(struct calls *calls, const struct owner *owner,
		  const struct cs_etm_sample *sample)
{
	struct thread_calls *thread = thread_of(calls, owner);
	uint32_t flags = sample->flags;

	if (!thread)
		return -ENOMEM;
	if (calls->synth->opts.skip_instructions)
		return 0;
	if (unlikely(thread->stack.lender))
		switches__branch(&thread->stack, flags);
	/* After a plain return the caller runs on, even if its call was its last instruction. */
	if (((flags & CS_ETM_FLAG_RETURN) || jump_may_return(flags, sample->isa)) &&
	    top_is(&thread->stack, CS_ETM_FRAME_CALL) &&
	    top_returns_to(&thread->stack, sample->addr))
		flags = 0;
	if (cs_etm_call_stack__follow(&thread->stack, sample) < 0)
		return -ENOMEM;
	if (sample->type == CS_ETM_SAMPLE_LOSS)
		thread->lost_at = sample->ip;
	/* An interrupt may come between a branch and its target. */
	if (!(flags & (CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_TRACE_BEGIN)) || !thread->last_flags)
		thread->last_flags = flags;
	return levels__catch_up(calls, thread);
}

static int read_branch(struct reader *reader, const struct owner *owner,
		       const struct branch *branch)
{
	struct cs_etm_sample sample = branch__sample(branch);

	return follow(calls_reader_of(reader)->calls, owner, &sample);
}

static int read_loss(struct reader *reader, const struct owner *owner, const struct gap *gap)
{
	struct cs_etm_sample sample = gap__sample(gap);

	return follow(calls_reader_of(reader)->calls, owner, &sample);
}

/* The queue's owner is about to run. If that is at a new time or place, a sample says so. */
static int go_on(struct calls *calls, struct thread_calls *thread, struct queue *queue)
{
	struct cs_etm_sample *sample = &thread->sample;
	const struct owner *owner = &queue->owner;

	if (queue->in_stretch && sample->position == owner->thread->instructions &&
	    sample->trace_time == queue->ticks && thread->owner.thread &&
	    sample->space == owner->view && sample->cpumode == owner->cpumode &&
	    sample->cpu == owner->cpu && thread->owner.in_doubt == owner->in_doubt)
		return 0;
	thread->owner = *owner;
	thread->extent = (struct extent){};
	sample->flags = 0;
	sample->trace_time = queue->ticks;
	sample->time = queue->ops->time(queue, queue->ticks);
	owner__describe(owner, sample);
	return levels__tell(calls, thread, thread->nr_told, NULL, CS_ETM_ARRIVAL_UNSEEN);
}

static int end_stretch(struct reader *reader)
{
	const struct owner *next = &reader->queue->owner,
			   *previous = &reader->queue->previous_owner;
	struct calls *calls = calls_reader_of(reader)->calls;
	struct thread_calls *thread;

	if (!calls->synth->opts.callchain_depth || next->thread == previous->thread ||
	    cpumode__is_user(next->cpumode) || cpumode__is_user(previous->cpumode))
		return 0;
	thread = thread_of(calls, next);
	if (thread)
		switches__begin(&thread->stack, previous->thread->stack);
	return thread ? 0 : -ENOMEM;
}

static uint32_t next_entry(struct reader *reader, const struct batch *batch,
			   struct sequence sequence)
{
	const struct synth_thread *thread = reader->queue->owner.thread;

	(void)batch;
	return thread && thread->stack && unlikely(thread->stack->lender) ? sequence.first :
									    sequence.end;
}

static void follow_switch(struct queue *queue, struct thread_calls *thread,
			  const struct range *range)
{
	size_t size = min_u64(range->end - range->start, MAX_SWITCH_CODE);
	uint8_t code[MAX_SWITCH_CODE];

	size = queue->synth->ops->read_code(queue->synth, queue->owner.view, range->end - size,
					    code, size);
	switches__run(&thread->stack, code, size);
}

static int read_range(struct reader *reader, const struct range *range)
{
	struct calls *calls = calls_reader_of(reader)->calls;
	struct thread_calls *thread = thread_of(calls, &reader->queue->owner);

	if (!thread)
		return -ENOMEM;
	if (unlikely(thread->stack.lender))
		follow_switch(reader->queue, thread, range);
	if (!calls->finder || calls->synth->opts.skip_instructions)
		return 0;
	return go_on(calls, thread, reader->queue) ?: levels__run(calls, thread, range);
}

/* Takes @sequence as the queue would, for a thread that has been told to go on. */
static int read_sequence(struct reader *reader, const struct batch *batch, struct sequence sequence)
{
	struct calls *calls = calls_reader_of(reader)->calls;
	const struct owner *owner = &reader->queue->owner;
	struct branch branch = { .view = owner->view, .cpumode = owner->cpumode };
	int err = 0;

	for (uint32_t i = sequence.first; i < sequence.end; i++) {
		const struct step *step = batch__step(batch, i);

		for (uint32_t j = 0; j < step->nr_ranges && !err; j++) {
			const struct range biased = batch__range(batch, i, j), *range = &biased;

			branch.to = range->start;
			if (branch.flags) {
				branch.flags |= synth_thread__take_flags(owner->thread);
				err = read_branch(reader, owner, &branch);
			}
			if (!err && calls->finder)
				err = levels__run(calls, thread_of(calls, owner), range);
			branch.from = range->end - range->last_size;
			branch.size = range->last_size;
			branch.flags = range->flags;
			branch.isa = range->isa;
		}
	}
	return err;
}

/* The innermost call that the instruction at @position ran in, or NO_CALL. */
static uint32_t call_at(const struct passage *passage, uint32_t position)
{
	const struct digest *digest = passage->digest;
	uint32_t call = array__count_leading(each, &digest->calls, each->begin <= position) - 1;

	if (call + 1 <= passage->start.calls)
		return NO_CALL;
	while (call != NO_CALL && digest->calls.items[call].end <= position)
		call = digest->calls.items[call].caller;
	return call;
}

static uint32_t depth_in(const struct digest *digest, uint32_t call)
{
	return call == NO_CALL ? 0 : digest->calls.items[call].depth;
}

static int push_call(const struct passage *passage, const struct call *call)
{
	const struct owner *owner = &passage->reader->reader.queue->owner;

	return call_stack__push(&passage->thread->stack,
				(struct cs_etm_frame){ .entry = call->entry,
						       .return_address = call->return_address,
						       .space = owner->view,
						       .cpumode = owner->cpumode,
						       .type = CS_ETM_FRAME_CALL });
}

/* Pops the calls that end, and pushes those that begin and are still open. */
static int pass_frames(const struct passage *passage, size_t root_depth)
{
	struct cs_etm_call_stack *stack = &passage->thread->stack;
	const struct digest *digest = passage->digest;
	const struct call *calls = digest->calls.items;
	__auto_type opened = &passage->reader->indexes;
	uint32_t call = call_at(passage, passage->to - 1);
	size_t nr_levels = stack->levels.nr;
	int err = 0;

	for (opened->nr = 0; call != NO_CALL && calls[call].begin > passage->from;
	     call = calls[call].caller)
		if (calls[call].end != STILL_OPEN && array__push(opened, call))
			return -ENOMEM;
	call_stack__pop_to(stack, root_depth + depth_in(digest, call));
	stack->levels.nr = nr_levels;
	for (size_t i = array__count_leading(each, &digest->lasting,
					     calls[*each].begin <= passage->from);
	     !err && i < passage->end.lasting; i++) {
		const struct call *lasting = &calls[digest->lasting.items[i]];

		if (lasting->begin >= passage->to)
			break;
		err = call_stack__add_site(stack, lasting->return_address);
		if (!err && lasting->end == STILL_OPEN)
			err = push_call(passage, lasting);
	}
	while (!err && opened->nr)
		err = push_call(passage, &calls[opened->items[--opened->nr]]);
	return err;
}

/* Adds the tree of a section, which is passed whole, under the thread's innermost level. */
static int pass_nodes(const struct passage *passage)
{
	struct calls *calls = passage->reader->calls;
	const struct cs_etm_call_stack *stack = &passage->thread->stack;
	uint32_t outer = levels__outer_node(calls, passage->thread, call_stack__depth(stack));
	uint32_t first = passage->start.nodes, *found;

	passage->reader->indexes.nr = 0;
	if (outer == NO_NODE ||
	    array__reserve(&passage->reader->indexes, passage->end.nodes - first))
		return -ENOMEM;
	found = passage->reader->indexes.items;
	found[0] = array__last(&stack->levels)->node;
	for (uint32_t i = 0; first + i < passage->end.nodes; i++) {
		const struct section_node *node = &passage->digest->nodes.items[first + i];

		if (i)
			found[i] = call_tree__callee(
				&calls->tree,
				node->outer == OUTER_NODE ? outer : found[node->outer - first],
				node->function);
		if (found[i] == NO_NODE)
			return -ENOMEM;
		calls->tree.nodes.items[found[i]].info.instructions += node->instructions;
	}
	return 0;
}

static int pass_changes(const struct passage *passage, size_t root_depth)
{
	struct calls *calls = passage->reader->calls;
	struct thread_calls *thread = passage->thread;
	const struct digest *digest = passage->digest;
	uint64_t origin = thread->sample.position - passage->from;
	int err = 0;

	for (size_t i =
		     array__count_leading(each, &digest->changes, each->position <= passage->from);
	     !err && i < digest->changes.nr && digest->changes.items[i].position < passage->to;
	     i++) {
		const struct change *change = &digest->changes.items[i];
		size_t depth = root_depth + change->depth;

		thread->sample.position = origin + change->position;
		if (change->function) {
			err = levels__enter(calls, thread, depth, change->function,
					    change->arrival);
		} else {
			thread->stack.levels.nr = depth + 1;
			err = levels__catch_up(calls, thread);
		}
	}
	thread->sample.position = origin + passage->to;
	thread->extent = (struct extent){};
	thread->last_flags = 0;
	return err;
}

static size_t section_at(const struct digest *digest, uint32_t entry)
{
	return array__count_leading(each, &digest->sections, each->entries <= entry);
}

static uint32_t reach(struct reader *reader, const struct batch *batch, struct sequence sequence)
{
	const struct digest *digest = batch__digest(batch);

	if (reader->queue->synth->opts.skip_instructions)
		return sequence.end;
	return min_u64(digest->sections.items[section_at(digest, sequence.first)].entries,
		       sequence.end);
}

static int pass(struct reader *reader, const struct batch *batch, const struct outline *part)
{
	struct sequence sequence = part->sequence;
	struct calls *calls = calls_reader_of(reader)->calls;
	const struct digest *digest = batch__digest(batch);
	size_t section = section_at(digest, sequence.first), depth, inner;
	struct passage passage = {
		.reader = calls_reader_of(reader),
		.thread = thread_of(calls, &reader->queue->owner),
		.digest = digest,
		.start = section ? digest->sections.items[section - 1] : (struct section){},
		.end = digest->sections.items[section],
		.from = part->before.instructions,
		.to = part->after.instructions,
	};
	int err = passage.thread ? 0 : -ENOMEM;

	if (err || calls->synth->opts.skip_instructions)
		return err;
	if (calls->finder) {
		err = go_on(calls, passage.thread, reader->queue) ?:
			      levels__arrive(calls, passage.thread, part->first.start);
		if (err)
			return err;
	}
	depth = call_stack__depth(&passage.thread->stack);
	inner = depth_in(digest, call_at(&passage, passage.from));
	/* What the digest could not know of: a signal's end, a loss, skipped calls, or too many. */
	if (call_stack__top(&passage.thread->stack)->returned ||
	    reader->queue->owner.thread->next_flags || depth < inner ||
	    depth + (passage.end.calls - passage.start.calls) >= CS_ETM_MAX_FRAMES)
		return read_sequence(reader, batch, sequence);
	if (calls->synth->opts.count_calls && !reader->queue->owner.in_doubt)
		err = pass_nodes(&passage);
	if (!err && calls->finder)
		err = pass_changes(&passage, depth - inner);
	return err ?: pass_frames(&passage, depth - inner);
}

/* A call may begin or end in any entry. */
static uint32_t next_dated(struct reader *reader, const struct batch *batch,
			   struct sequence sequence)
{
	const struct cs_etm_session_opts *opts = &reader->queue->synth->opts;

	(void)batch;
	return (opts->samples & CS_ETM_SAMPLE_CALL) && !opts->skip_instructions ? sequence.first :
										  sequence.end;
}

void calls_reader__init(struct calls_reader *reader, struct queue *queue, struct calls *calls)
{
	static const struct reader_ops ops = { .branch = read_branch,
					       .range = read_range,
					       .end_stretch = end_stretch,
					       .loss = read_loss,
					       .next_entry = next_entry,
					       .next_dated = next_dated,
					       .reach = reach,
					       .pass = pass };

	*reader = (struct calls_reader){ .calls = calls };
	queue__add_reader(queue, &reader->reader, &ops);
}

void calls_reader__exit(struct calls_reader *reader)
{
	array__free(&reader->indexes);
}

int calls__finish(struct calls *calls)
{
	int err = 0;

	array_for_each(thread, &calls->threads) {
		(*thread)->stack.levels.nr = 0;
		err = err ?: levels__catch_up(calls, *thread);
	}
	return err;
}

void calls__free(struct calls *calls)
{
	array_for_each(thread, &calls->threads) {
		call_stack__exit(&(*thread)->stack);
		free(*thread);
	}
	array__free(&calls->threads);
	call_tree__free(&calls->tree);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/levels.h"

#include "cs-etm-synth/calls/policies.h"

static enum cs_etm_arrival arrival_by(const struct cs_etm_frame *frame)
{
	static const uint8_t arrivals[] = {
		[CS_ETM_FRAME_CALL] = CS_ETM_ARRIVAL_CALL,
		[CS_ETM_FRAME_SYSCALL] = CS_ETM_ARRIVAL_SYSCALL,
		[CS_ETM_FRAME_EXCEPTION] = CS_ETM_ARRIVAL_EXCEPTION,
		[CS_ETM_FRAME_SIGNAL] = CS_ETM_ARRIVAL_SIGNAL,
		[CS_ETM_FRAME_CALLBACK] = CS_ETM_ARRIVAL_CALLBACK,
	};

	return frame->type < ARRAY_SIZE(arrivals) ? arrivals[frame->type] : CS_ETM_ARRIVAL_UNSEEN;
}

int levels__tell(struct calls *calls, struct thread_calls *thread, size_t depth,
		 struct cs_etm_function *function, enum cs_etm_arrival arrival)
{
	struct cs_etm_sample *sample = &thread->sample;

	thread->nr_told = depth + !!function;
	sample->depth = depth;
	sample->function = function;
	sample->arrival = arrival;
	sample->time = thread->owner.thread->time;
	return synth__deliver(calls->synth, &thread->owner, sample);
}

uint32_t levels__outer_node(struct calls *calls, const struct thread_calls *thread, size_t depth)
{
	return depth ? thread->stack.levels.items[depth - 1].node :
		       call_tree__root(&calls->tree, thread->owner.comm);
}

int levels__enter(struct calls *calls, struct thread_calls *thread, size_t depth,
		  struct cs_etm_function *function, enum cs_etm_arrival arrival)
{
	struct level level = { .function = function };

	if (calls->synth->opts.count_calls) {
		level.node = levels__outer_node(calls, thread, depth);
		if (level.node != NO_NODE)
			level.node = call_tree__callee(&calls->tree, level.node, function);
	}
	thread->stack.levels.nr = depth;
	if (level.node == NO_NODE || array__push(&thread->stack.levels, level))
		return -ENOMEM;
	return levels__tell(calls, thread, depth, function, arrival);
}

int levels__catch_up(struct calls *calls, struct thread_calls *thread)
{
	if (thread->stack.levels.nr >= thread->nr_told)
		return 0;
	thread->extent = (struct extent){};
	return levels__tell(calls, thread, thread->stack.levels.nr, NULL, CS_ETM_ARRIVAL_UNSEEN);
}

/* Code without a symbol is named for where it was entered, if that was seen. */
static int enter_found(struct calls *calls, struct thread_calls *thread, size_t depth,
		       struct found_function *found, enum cs_etm_arrival arrival)
{
	struct cs_etm_function *function = found->extent.function;

	if (arrival != CS_ETM_ARRIVAL_UNSEEN && found->address)
		function = found_function__enter(found);
	return function ? levels__enter(calls, thread, depth, function, arrival) : -ENOMEM;
}

/* Adds the level of an activation that never ran in view. It is known by the call that it made. */
static int open_outer_level(struct calls *calls, struct thread_calls *thread)
{
	size_t depth = thread->stack.levels.nr;
	const struct cs_etm_frame *own = &thread->stack.activations.items[depth].frame;
	const struct cs_etm_frame *inner = &thread->stack.activations.items[depth + 1].frame;
	struct found_function *found;
	uint64_t address = own->entry;
	int err;

	if (!address)
		address = inner->type == CS_ETM_FRAME_CALLBACK ? thread->lost_at :
								 inner->return_address;
	/* A call into a gap, with no word of what it called. */
	if (!address && inner->type == CS_ETM_FRAME_RESUMED)
		address = own->return_address;
	err = function_finder__find(calls->finder, inner->space, address, &found);
	if (err)
		return err;
	thread->sample.cpumode = inner->cpumode;
	err = enter_found(calls, thread, depth, found, arrival_by(own));
	thread->sample.cpumode = thread->owner.cpumode;
	return err;
}

static int open_level(struct calls *calls, struct thread_calls *thread,
		      struct found_function *found)
{
	struct cs_etm_call_stack *stack = &thread->stack;
	const struct cs_etm_frame *frame = &call_stack__top(stack)->frame;

	/* A signal handler starts at its first instruction. */
	if (unlikely(frame->type == CS_ETM_FRAME_SIGNAL) &&
	    function__is_named(found->extent.function) &&
	    (found->inside || found->address != frame->entry)) {
		signals__retract(stack, found->extent.function);
		if (stack->levels.nr)
			return 0;
	}
	return enter_found(calls, thread, call_stack__depth(stack), found,
			   arrival_by(&call_stack__top(stack)->frame));
}

/* Control has left the innermost function, and no call took it. */
static int move(struct calls *calls, struct thread_calls *thread, struct found_function *found)
{
	uint32_t flags = thread->last_flags;
	bool at_entry = function__is_named(found->extent.function) && !found->inside;
	bool jumped = !(flags & (CS_ETM_FLAG_RETURN | CS_ETM_FLAG_TRACE_BEGIN));

	if (found->inside && (flags & (CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_RETURN)) &&
	    throws__catch(&thread->stack, found->extent.function))
		return levels__catch_up(calls, thread);
	return enter_found(calls, thread, thread->stack.levels.nr - 1, found,
			   jumped || at_entry ? CS_ETM_ARRIVAL_TAIL_CALL : CS_ETM_ARRIVAL_UNSEEN);
}

int levels__arrive(struct calls *calls, struct thread_calls *thread, uint64_t address)
{
	struct cs_etm_call_stack *stack = &thread->stack;
	struct found_function *found;
	int err = 0;

	if (stack->levels.nr == stack->activations.nr && extent__holds(&thread->extent, address))
		return 0;
	while (!err && stack->levels.nr < call_stack__depth(stack))
		err = open_outer_level(calls, thread);
	if (!err)
		err = function_finder__find(calls->finder, thread->owner.view, address, &found);
	if (err)
		return err;
	if (stack->levels.nr < stack->activations.nr)
		err = open_level(calls, thread, found);
	else if (!found_function__goes_on(found, array__last(&stack->levels)->function))
		err = move(calls, thread, found);
	thread->extent = found->extent;
	return err;
}

int levels__run(struct calls *calls, struct thread_calls *thread, const struct range *range)
{
	uint64_t address = range->start;

	for (uint64_t left = range->count, nr; left; left -= nr) {
		int err = levels__arrive(calls, thread, address);
		uint64_t next;

		if (err)
			return err;
		next = extent__exit(&thread->extent, range, address);
		nr = next < range->end ? min_u64((next - address) / 4, left) : left;
		if (calls->synth->opts.count_calls && !thread->owner.in_doubt)
			calls->tree.nodes.items[array__last(&thread->stack.levels)->node]
				.info.instructions += nr;
		thread->sample.position += nr;
		thread->last_flags = 0;
		address = next;
	}
	return 0;
}

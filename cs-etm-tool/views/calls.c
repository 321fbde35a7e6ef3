// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/calls.h"

#include "cs-etm-tool/views/gaps.h"

#define PLT_HEADER_SIZE 32
#define SEARCH_DEPTH 1024 /* levels looked through for the function that a throw landed in */

static const uint8_t arrival_by_frame[] = {
	[CS_ETM_FRAME_CALL] = ARRIVAL_CALL,	      [CS_ETM_FRAME_SYSCALL] = ARRIVAL_SYSCALL,
	[CS_ETM_FRAME_EXCEPTION] = ARRIVAL_EXCEPTION, [CS_ETM_FRAME_SIGNAL] = ARRIVAL_SIGNAL,
	[CS_ETM_FRAME_CALLBACK] = ARRIVAL_CALLBACK,
};

const char *arrival_note(enum arrival arrival)
{
	static const char *const notes[] = {
		[ARRIVAL_UNSEEN] = "already running", [ARRIVAL_TAIL_CALL] = "tail call",
		[ARRIVAL_SYSCALL] = "system call",    [ARRIVAL_EXCEPTION] = "exception",
		[ARRIVAL_SIGNAL] = "signal handler",  [ARRIVAL_CALLBACK] = "callback",
	};

	return notes[arrival];
}

static struct call_thread *add_thread(struct calls *calls, const struct cs_etm_sample *sample)
{
	struct call_thread *thread = calloc(1, sizeof(*thread));

	if (!thread || array__push(&calls->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->pid = sample->pid;
	thread->tid = sample->tid;
	return cs_etm_call_stack__new(&thread->stack) ? NULL : thread;
}

struct call_thread *calls__thread(struct calls *calls, const struct cs_etm_sample *sample)
{
	struct map_entry *entry;

	if (likely(calls->current && calls->current->tid == sample->tid && sample->tid > 0))
		return calls->current;
	/* Each CPU has its own idle task, and all have the ID 0. */
	entry = map__insert(&calls->by_tid, sample->tid, sample->tid > 0 ? 0 : sample->cpu);
	if (entry && !entry->pointer)
		entry->pointer = add_thread(calls, sample);
	calls->current = entry ? entry->pointer : NULL;
	return calls->current;
}

/* Decides whether to show each level up to @nr. */
static int settle(struct calls *calls, struct call_thread *thread, size_t nr)
{
	int error = 0;

	while (!error && thread->nr_settled < nr) {
		struct level *level = &thread->levels.items[thread->nr_settled];
		const struct level *outer = thread->nr_settled++ ? level - 1 : NULL;

		level->inside = level->extent.function->selected || (outer && outer->inside);
		level->indent = outer && outer->shown ? outer->indent + 1 : 0;
		level->shown = level->inside && thread->selected;
		if (level->shown && calls->ops->enter)
			error = calls->ops->enter(calls->context, thread, level);
		level->arrival = ARRIVAL_UNSEEN;
	}
	return error;
}

static int unsettle(struct calls *calls, struct call_thread *thread, size_t nr)
{
	int error = 0;

	while (!error && thread->nr_settled > nr) {
		struct level *level = &thread->levels.items[--thread->nr_settled];

		if (level->shown && calls->ops->leave)
			error = calls->ops->leave(calls->context, thread, level);
		level->shown = false;
	}
	return error;
}

static int keep_levels(struct calls *calls, struct call_thread *thread, size_t nr)
{
	int error = unsettle(calls, thread, nr);

	thread->levels.nr = min_u64(thread->levels.nr, nr);
	return error;
}

/* For when symbols show that the stack is too deep. */
static int unwind(struct calls *calls, struct call_thread *thread, size_t depth)
{
	cs_etm_call_stack__unwind(thread->stack, depth);
	thread->depth = depth;
	return keep_levels(calls, thread, depth + 1);
}

/* Code without a symbol is named for where it was entered, if that was seen. */
static int push_level(struct calls *calls, struct call_thread *thread, struct level level)
{
	struct extent *extent = &level.extent;

	if (!extent->function->has_symbol && level.arrival != ARRIVAL_UNSEEN && extent->start)
		extent->function =
			functions__name_entry(calls->functions, extent->space, extent->start);
	return extent->function ? array__push(&thread->levels, level) : -ENOMEM;
}

/* Adds a level for each new frame. One that never ran in view is known by the call it made. */
static int open_levels(struct calls *calls, struct call_thread *thread, uint32_t space, uint64_t ip)
{
	int error = 0;

	for (size_t i = thread->levels.nr; !error && i <= thread->depth; i++) {
		const struct cs_etm_frame *own = cs_etm_call_stack__frame(thread->stack, i - 1);
		const struct cs_etm_frame *inner = cs_etm_call_stack__frame(thread->stack, i);
		struct level level = { .arrival = own ? arrival_by_frame[own->type] : 0 };
		const struct extent *extent;

		if (!inner)
			extent = functions__find(calls->functions, space, ip);
		else if (own && own->entry)
			extent = functions__find(calls->functions, inner->space, own->entry);
		else if (inner->type == CS_ETM_FRAME_CALLBACK)
			extent = functions__find(calls->functions, inner->space, thread->lost_at);
		else
			extent = functions__find(calls->functions, inner->space,
						 inner->return_address);
		if (!extent)
			return -ENOMEM;
		level.extent = *extent;
		error = push_level(calls, thread, level);
	}
	return error;
}

/*
 * An indirect jump or a stray return into the middle of a function that is under way: a throw has
 * landed. Returns how many levels remain, or 0 if it is nothing of the kind.
 */
static size_t find_catcher(const struct call_thread *thread, const struct extent *extent,
			   uint64_t ip)
{
	size_t floor = thread->levels.nr - min_u64(thread->levels.nr, SEARCH_DEPTH), found = 0;

	if (ip == extent->start ||
	    !(thread->last_flags & (CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_RETURN)))
		return 0;
	/* The unwinder's own caller has just cleaned up, so it is the last choice. */
	for (size_t nr = thread->levels.nr; nr > floor; nr--) {
		if (thread->levels.items[nr - 1].extent.function == extent->function)
			found = nr;
		if (found && found + 1 < thread->levels.nr)
			break;
	}
	return found;
}

/* A stub that is not yet bound jumps to the nameless code that comes before the first stub. */
static bool is_plt_header(struct calls *calls, uint32_t space, uint64_t ip)
{
	const struct extent *after = functions__find(calls->functions, space, ip + PLT_HEADER_SIZE);

	return after && after->function->is_stub;
}

/* Control has left the part of the innermost function that last ran, and no call took it. */
static int move(struct calls *calls, struct call_thread *thread, uint32_t space, uint64_t ip)
{
	const struct extent *extent = functions__find(calls->functions, space, ip);
	struct level *top = array__last(&thread->levels), next = {};
	const struct function *from = top->extent.function;
	size_t catcher;

	if (!extent)
		return -ENOMEM;
	if (extent->function == from) {
		top->extent = *extent;
		return 0;
	}
	if (!from->has_symbol && !extent->function->has_symbol &&
	    from->binary == extent->function->binary)
		return 0;

	next.extent = *extent;
	if (from->is_stub && !extent->function->has_symbol && is_plt_header(calls, space, ip))
		return 0;
	catcher = find_catcher(thread, &next.extent, ip);
	if (catcher) {
		thread->levels.items[catcher - 1].extent = next.extent;
		return unwind(calls, thread, catcher - 1);
	}
	if (thread->nr_settled < thread->levels.nr) {
		next.arrival = top->arrival;
		next.via = top->via ?: from;
	} else if (!(thread->last_flags & (CS_ETM_FLAG_RETURN | CS_ETM_FLAG_TRACE_BEGIN)) ||
		   (ip == next.extent.start && next.extent.function->has_symbol)) {
		next.arrival = ARRIVAL_TAIL_CALL;
	}
	return keep_levels(calls, thread, thread->levels.nr - 1) ?: push_level(calls, thread, next);
}

/*
 * A signal handler starts at its first instruction. To resume in the middle of another function,
 * the thread must have run unseen; in the same one, it may have restarted a sequence.
 */
static int check_signal(struct calls *calls, struct call_thread *thread)
{
	const struct level *top = array__last(&thread->levels);
	const struct cs_etm_frame *frame =
		cs_etm_call_stack__frame(thread->stack, thread->depth - 1);
	struct level level = { .extent = top->extent };

	if (!top->extent.function->has_symbol || frame->entry == top->extent.start)
		return 0;
	if (top[-1].extent.function == top->extent.function)
		return unwind(calls, thread, thread->depth - 1);
	return unwind(calls, thread, 0)		     ?:
		       keep_levels(calls, thread, 0) ?:
						       push_level(calls, thread, level);
}

/* Makes the innermost level the one that runs @ip. */
static int arrive(struct calls *calls, struct call_thread *thread, uint32_t space, uint64_t ip)
{
	const struct extent *extent;
	int error = 0;

	if (thread->levels.nr <= thread->depth) {
		error = open_levels(calls, thread, space, ip);
		if (!error && unlikely(array__last(&thread->levels)->arrival == ARRIVAL_SIGNAL))
			error = check_signal(calls, thread);
	} else {
		extent = &array__last(&thread->levels)->extent;
		if (unlikely(ip < extent->start || ip >= extent->end || space != extent->space))
			error = move(calls, thread, space, ip);
	}
	if (error || likely(thread->nr_settled == thread->levels.nr))
		return error;
	/* A stub waits to see whether its target is traced. */
	return settle(calls, thread,
		      thread->levels.nr - array__last(&thread->levels)->extent.function->is_stub);
}

static int follow_range(struct calls *calls, struct call_thread *thread,
			const struct cs_etm_sample *sample)
{
	uint64_t ip = sample->ip, left = sample->period;
	int error = 0;

	if (unlikely(selection__has_sample(calls->selection, sample) != thread->selected)) {
		thread->selected = !thread->selected;
		error = unsettle(calls, thread, 0);
	}
	while (!error && left) {
		const struct extent *extent;
		uint64_t nr = left;

		error = arrive(calls, thread, sample->space, ip);
		if (error)
			break;
		/* Hand-written code can run on into the next function. */
		extent = &array__last(&thread->levels)->extent;
		if (unlikely(sample->addr > extent->end) && extent->function->has_symbol &&
		    ip >= extent->start && sample->isa != CS_ETM_T32)
			nr = min_u64(left, max_u64((extent->end - ip) / 4, 1));
		if (calls->ops->run)
			error = calls->ops->run(calls->context, thread, nr);
		thread->instructions += nr;
		thread->last_flags = 0;
		left -= nr;
		ip += 4 * nr;
	}
	return error;
}

static int mark(struct calls *calls, struct call_thread *thread, const struct cs_etm_sample *sample)
{
	int error = 0;

	if (sample->type == CS_ETM_SAMPLE_LOSS)
		thread->lost_at = sample->ip;
	if (sample->type == CS_ETM_SAMPLE_LOSS ||
	    (!is_exception(sample) && (sample->flags & CS_ETM_FLAG_INDIRECT)))
		error = settle(calls, thread, thread->levels.nr);
	if (error || !calls->ops->mark || !selection__has_sample(calls->selection, sample))
		return error;
	if (thread->nr_settled ? !thread->levels.items[thread->nr_settled - 1].inside :
				 calls->selection->symbols.nr)
		return 0;
	return calls->ops->mark(calls->context, thread, sample);
}

/* The outermost level has no frame to say that it is over. */
static bool ends_outermost(const struct call_thread *thread, const struct cs_etm_sample *sample)
{
	if (sample->type == CS_ETM_SAMPLE_LOSS || (sample->flags & CS_ETM_FLAG_EXEC))
		return true;
	if (thread->depth == CS_ETM_MAX_FRAMES)
		return true;
	return !thread->depth && (sample->flags & CS_ETM_FLAG_RETURN);
}

int calls__follow(struct calls *calls, const struct cs_etm_sample *sample)
{
	struct call_thread *thread = calls__thread(calls, sample);
	int kept, error = 0;

	if (!thread)
		return -ENOMEM;
	if (sample->type == CS_ETM_SAMPLE_RANGE)
		return follow_range(calls, thread, sample);

	if (unlikely(is_mark(sample)))
		error = mark(calls, thread, sample);
	kept = error ?: cs_etm_call_stack__follow(thread->stack, sample);
	if (kept < 0)
		return kept;
	error = keep_levels(calls, thread, !kept && ends_outermost(thread, sample) ? 0 : kept + 1);
	thread->depth = cs_etm_call_stack__depth(thread->stack);
	/* An interrupt may come between a branch and its target. */
	if (!(sample->flags & (CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_TRACE_BEGIN)) ||
	    !thread->last_flags)
		thread->last_flags = sample->flags;
	return error;
}

int calls__finish(struct calls *calls)
{
	int error = 0;

	array_for_each(thread, &calls->threads)
		error = error ?: keep_levels(calls, *thread, 0);
	return error;
}

void calls__clear(struct calls *calls)
{
	array_for_each(thread, &calls->threads) {
		cs_etm_call_stack__delete((*thread)->stack);
		array__free(&(*thread)->levels);
		free(*thread);
	}
	array__free(&calls->threads);
	map__free(&calls->by_tid);
	calls->current = NULL;
}

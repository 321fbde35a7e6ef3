// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/calls.h"

#include "cs-etm-tool/views/gaps.h"

struct cs_etm_session_opts calls__session_opts(struct calls *calls)
{
	return (struct cs_etm_session_opts){
		.samples = CS_ETM_SAMPLE_CALL | CS_ETM_SAMPLE_BRANCH | CS_ETM_SAMPLE_LOSS,
		.branch_filter = CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT |
				 CS_ETM_FLAG_TRACE_BEGIN | CS_ETM_FLAG_TRACE_END,
		.functions_context = (void *)&calls->functions,
		.list_functions = functions__list,
	};
}

const char *arrival_note(enum cs_etm_arrival arrival)
{
	static const char *const notes[] = {
		[CS_ETM_ARRIVAL_UNSEEN] = "already running",
		[CS_ETM_ARRIVAL_TAIL_CALL] = "tail call",
		[CS_ETM_ARRIVAL_SYSCALL] = "system call",
		[CS_ETM_ARRIVAL_EXCEPTION] = "exception",
		[CS_ETM_ARRIVAL_SIGNAL] = "signal handler",
		[CS_ETM_ARRIVAL_CALLBACK] = "callback",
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
	thread->first_position = sample->position;
	return thread;
}

struct call_thread *calls__thread(struct calls *calls, const struct cs_etm_sample *sample)
{
	struct call_thread *thread = calls->current;

	if (unlikely(!thread || thread->tid != sample->tid || sample->tid <= 0)) {
		/* Each CPU has its own idle task, and all have the ID 0. */
		struct map_entry *entry =
			map__insert(&calls->by_tid, sample->tid, sample->tid > 0 ? 0 : sample->cpu);

		if (entry && !entry->pointer)
			entry->pointer = add_thread(calls, sample);
		thread = calls->current = entry ? entry->pointer : NULL;
	}
	if (thread)
		thread->instructions = max_u64(
			thread->instructions,
			sample->position - min_u64(sample->position, thread->first_position));
	return thread;
}

/* Decides whether to show each level up to @nr. */
static int settle(struct calls *calls, struct call_thread *thread, size_t nr)
{
	int error = 0;

	while (!error && thread->nr_settled < nr) {
		struct level *level = &thread->levels.items[thread->nr_settled];
		const struct level *outer = thread->nr_settled++ ? level - 1 : NULL;

		level->inside = level->function->selected || (outer && outer->inside);
		level->indent = outer && outer->shown ? outer->indent + 1 : 0;
		level->shown = level->inside && level->in_mode && thread->selected;
		if (level->shown && calls->ops->enter)
			error = calls->ops->enter(calls->context, thread, level);
		level->arrival = CS_ETM_ARRIVAL_UNSEEN;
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

static int follow_call(struct calls *calls, struct call_thread *thread,
		       const struct cs_etm_sample *sample)
{
	struct level level = { .arrival = sample->arrival,
			       .in_mode = selection__has_mode(calls->selection, sample) };
	size_t depth = min_u64(sample->depth, thread->levels.nr);
	bool leaves = !sample->function && depth < thread->levels.nr;
	int error = 0;

	if (unlikely(selection__has_moment(calls->selection, sample) != thread->selected)) {
		thread->selected = !thread->selected;
		error = unsettle(calls, thread, 0);
	}
	if (sample->function && depth + 1 == thread->levels.nr && depth == thread->nr_settled) {
		const struct level *stub = array__last(&thread->levels);

		level.arrival = stub->arrival;
		level.via = stub->via ?: stub->function;
	}
	error = error ?: unsettle(calls, thread, depth);
	thread->levels.nr = depth;
	if (!error && sample->function) {
		level.function = functions__describe(calls->functions, sample->function);
		error = level.function ? array__push(&thread->levels, level) : -ENOMEM;
	}
	if (error || leaves || !thread->levels.nr)
		return error;
	/* A stub waits to see whether its target is traced. */
	return settle(calls, thread,
		      thread->levels.nr - array__last(&thread->levels)->function->is_stub);
}

static int mark(struct calls *calls, struct call_thread *thread, const struct cs_etm_sample *sample)
{
	int error = 0;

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

int calls__follow(struct calls *calls, struct call_thread *thread,
		  const struct cs_etm_sample *sample)
{
	if (likely(sample->type == CS_ETM_SAMPLE_CALL))
		return follow_call(calls, thread, sample);
	return is_mark(sample) ? mark(calls, thread, sample) : 0;
}

void calls__clear(struct calls *calls)
{
	array_for_each(thread, &calls->threads) {
		array__free(&(*thread)->levels);
		free(*thread);
	}
	array__free(&calls->threads);
	map__free(&calls->by_tid);
	calls->current = NULL;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/owner.h"

/* A 32-bit kernel without LPAE keeps the ASID below the thread ID. */
#define ASID_BITS 8

/* A context's turn is one more than an index, and this. */
#define TURN_GUESSED (1u << 31)

static void set_turn(struct context *context, uint32_t index, bool guessed)
{
	context->turn = (index + 1) | (guessed ? TURN_GUESSED : 0);
}

static bool has_turns(const struct source *source)
{
	return source->turns.first < source->turns.end;
}

void source__find_turns(struct source *source)
{
	const struct fragment *fragment = source->fragment;
	const struct units *units = &source->machine->units;
	const struct cpu_turn *last;

	source->default_tid = fragment->tid;
	if (fragment->ring->cpu == -1)
		return;
	source->turns = units__turns_between(units, source->unit, fragment->begin, fragment->time);
	if (!has_turns(source))
		return;
	last = turns__get(&source->unit->turns, source->turns.end - 1);
	/* With no record of switches, the AUX record has later news than an old ITRACE_START. */
	if (units->switches == SWITCHES_NONE && source->cpu == fragment->cpu &&
	    last->since < fragment->begin)
		source->turns = (struct turn_span){};
	else
		source->default_tid = last->tid;
}

static bool names_thread(const struct source *source, const struct context *context)
{
	int32_t tid = unit__thread_id(source->unit, context);

	if (tid)
		return tid != -1;
	/* 0 is the idle task, which runs no program, and is no part of another task's recording. */
	return context->level && !context->turn &&
	       source->machine->units.switches != SWITCHES_TASKS;
}

bool source__must_choose_turn(const struct source *source, const struct context *context)
{
	return !names_thread(source, context) && has_turns(source) &&
	       turns__change_thread(&source->unit->turns, source->turns);
}

/* The user code that @turn's thread had at the address where the context starts, or NULL. */
static const struct mapping *code_of(const struct source *source, const struct cpu_turn *turn,
				     const struct context_time *time)
{
	const struct machine *machine = source->machine;
	const struct task *task = tasks__find(&machine->tasks, turn->tid);
	const struct history *process = task ? task__life(task, turn->since)->process : NULL;
	uint32_t view = spaces__view(&machine->spaces, process, time->begin, time->end);

	return spaces__find(&machine->spaces, view, source->code.address, NULL);
}

/* Takes the latest thread that has code there. Returns as source__choose_turn() does. */
static bool choose_by_address(const struct source *source, const struct share *share,
			      struct context *context, const struct context_time *time)
{
	const struct mapping *chosen = NULL;

	set_turn(context, share->last_turns.items[0], true);
	if (source->code.address == UNKNOWN_ADDRESS)
		return false;
	array_for_each(turn, &share->last_turns) {
		const struct mapping *code =
			code_of(source, turns__get(&source->unit->turns, *turn), time);

		if (code && !chosen) {
			chosen = code;
			set_turn(context, *turn, false);
		} else if (code) {
			context->turn |= TURN_GUESSED;
			if (!mapping__same_code(code, chosen))
				return false;
		}
	}
	return true;
}

static bool choose_by_order(struct source *source, struct context *context,
			    struct context_time *time)
{
	const struct machine *machine = source->machine;
	const struct turns *turns = &source->unit->turns;
	const struct share *share = NULL;

	if (source->code.position == UNKNOWN_POSITION)
		source->code.spoils_draft = true;
	else
		share = shares__find(machine->shares, &machine->units, source->fragment,
				     source->unit, source->code.position);
	if (!share || !share->last_turns.nr) {
		set_turn(context, source->turns.end - 1, true);
		return context->level;
	}
	if (!share->guessed) {
		time->begin = max_u64(time->begin, turns__get(turns, share->turns.first)->since);
		if (share->turns.end < source->turns.end)
			time->end = turns__get(turns, share->turns.end)->since;
	}
	if (share->last_turns.nr > 1 && (!context->level || context->level == UNKNOWN_LEVEL))
		return choose_by_address(source, share, context, time);
	set_turn(context, share->last_turns.items[0], share->guessed || share->last_turns.nr > 1);
	return true;
}

bool source__choose_turn(struct source *source, struct context *context, struct context_time *time)
{
	const struct turns *turns = &source->unit->turns;
	struct turn_span span = source->turns;

	/* Trace only shows the kernel's door: what led there was the thread that ran until now. */
	if (context->turn && context->level && context->level != UNKNOWN_LEVEL &&
	    source->machine->kernel_excluded)
		return true;
	if (names_thread(source, context) || !has_turns(source)) {
		context->turn = 0;
	} else if (!turns__change_thread(turns, span)) {
		set_turn(context, span.end - 1, false);
	} else if (time->dated) {
		/* Within the kernel, nothing in such trace marks a change of thread. */
		set_turn(context, turns__at(turns, span, time->end),
			 context->level &&
				 turns__nr_restarts(turns, span) < span.end - span.first - 1);
	} else {
		return choose_by_order(source, context, time);
	}
	return true;
}

int32_t source__tid(const struct source *source, const struct context *context)
{
	const struct tasks *tasks = &source->machine->tasks;
	int32_t tid = unit__thread_id(source->unit, context);

	if (context->turn)
		return turns__get(&source->unit->turns, (context->turn & ~TURN_GUESSED) - 1)->tid;
	if (!names_thread(source, context))
		return source->default_tid;
	if (source->unit->info.protocol < CS_ETM_PROTOCOL_ETM4 && !tasks__find(tasks, tid) &&
	    tasks__find(tasks, tid >> ASID_BITS))
		return tid >> ASID_BITS;
	return tid;
}

bool source__guesses_thread(const struct source *source, const struct context *context)
{
	/* Before the first context there is only loss to credit. */
	if (source->unit->info.thread_ids && context->level == UNKNOWN_LEVEL && !context->turn)
		return false;
	if (source->fragment->ring->cpu == -1 || source->machine->tasks.by_tid.nr <= 1 ||
	    names_thread(source, context))
		return false;
	/* Threads that inherited one event take turns with no ITRACE_START between them. */
	return source->machine->units.switches == SWITCHES_NONE || !has_turns(source) ||
	       (context->turn & TURN_GUESSED);
}

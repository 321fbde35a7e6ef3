// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/source.h"

#include "cs-etm-session/patches/patches.h"

#include "cs-etm-session/machine/owner.h"

int machine__find_code(const struct machine *machine, uint32_t view, uint64_t address,
		       struct code_span *span, struct binary **lacking)
{
	const struct mapping *mapping = spaces__find(&machine->spaces, view, address, span);
	struct code_span held;
	uint64_t offset;
	int loss;

	if (unlikely(view__is_unchanged(view)) &&
	    spaces__was_replaced(&machine->spaces, view, address, span))
		return CS_ETM_LOSS_REPLACED_CODE;
	if (!mapping)
		return spaces__is_guest(&machine->spaces, view) ? CS_ETM_LOSS_GUEST :
								  CS_ETM_LOSS_UNMAPPED;
	if (!mapping->binary) {
		span->bytes = mapping->patch + (span->start - mapping->start);
		return 0;
	}
	if (!atomic_load_explicit(&mapping->binary->opened, memory_order_acquire)) {
		if (lacking) {
			*lacking = mapping->binary;
			return -EAGAIN;
		}
		binaries__open(&machine->binaries, mapping->binary);
	}
	offset = address - mapping->start + mapping->offset;
	loss = binary__find(mapping->binary, offset, &held);
	if (!loss && mapping->binary->image.sites)
		loss = patches__apply(machine, view, mapping->binary->image.sites, offset, &held);
	if (loss)
		return loss;
	span->start = address - min_u64(address - span->start, offset - held.start);
	span->end = address + min_u64(span->end - address, held.end - offset);
	span->bytes = held.bytes + (offset - held.start) - (address - span->start);
	return 0;
}

size_t machine__read_code(const struct machine *machine, uint32_t view, uint64_t address,
			  void *buffer, size_t size)
{
	struct code_span span;
	size_t done = 0;

	while (done < size && !machine__find_code(machine, view, address + done, &span, NULL)) {
		size_t part = min_u64(size - done, span.end - (address + done));

		memcpy((uint8_t *)buffer + done, span.bytes + (address + done - span.start), part);
		done += part;
	}
	return done;
}

static int find(struct code_source *code, uint32_t view, uint64_t address, struct code_span *span)
{
	struct source *source = container_of(code, struct source, code);

	return machine__find_code(source->machine, view, address, span,
				  source->may_open ? NULL : &source->lacking);
}

static bool candidate(struct code_source *code, uint32_t view, unsigned int age,
		      struct candidate *found)
{
	const struct source *source = container_of(code, struct source, code);

	return spaces__candidate(&source->machine->spaces, view, age, source->selected_at, found);
}

uint64_t source__time(const struct source *source, uint64_t ticks)
{
	const struct clock *clock = &source->machine->clock;

	if (clock->kind != CS_ETM_CLOCK_KERNEL || !ticks || ticks == UNKNOWN_TICKS)
		return source->fragment->time;
	return clock__time(clock, ticks);
}

/* A kernel at EL2 leaves EL1 to guests, and a program that EL1 returns to is a guest's too. */
static bool is_guest(const struct source *source, const struct context *context)
{
	return source->unit->id_in_vmid && !source->machine->no_guests &&
	       (context->level == 1 || (context->level == 0 && context->previous_level == 1));
}

static bool select_view(struct code_source *code, struct context *context, const uint64_t *ticks)
{
	struct source *source = container_of(code, struct source, code);
	struct context_time time = { source->fragment->begin, source->fragment->time, false };
	const struct machine *machine = source->machine;
	const struct history *history = &machine->spaces.kernel;
	bool has_clock = machine->clock.kind == CS_ETM_CLOCK_KERNEL, one_life = true, is_final,
	     sure;

	if (has_clock && !ticks && source__must_choose_turn(source, context))
		return false;
	if (ticks && *ticks && *ticks != UNKNOWN_TICKS &&
	    !source__is_after_end(source, source__time(source, *ticks))) {
		time.begin = time.end = source__time(source, *ticks);
		time.dated = true;
	}
	sure = source__choose_turn(source, context, &time);
	if (is_guest(source, context)) {
		history = &machine->spaces.guest;
	} else if (!context->level || context->level == UNKNOWN_LEVEL) {
		const struct task *task =
			tasks__find(&machine->tasks, source__tid(source, context));

		history = task ? task__life(task, time.end)->process : NULL;
		one_life = !task || task->lives.nr == 1;
	}
	source->selected_at = time.end;
	context->view = spaces__view(&machine->spaces, history, time.begin, time.end) |
			(sure ? 0 : VIEW_IN_DOUBT);
	is_final = !has_clock || (one_life && !view__nr_earlier(context->view));
	if (history == &machine->spaces.kernel && !patches__select(source, ticks, &context->view))
		return false;
	return is_final;
}

bool source__init(struct source *source, const struct machine *machine,
		  const struct fragment *fragment, uint8_t trace_id, bool may_open)
{
	const struct units *units = &machine->units;

	*source = (struct source){
		.code = { .select = select_view, .find = find, .candidate = candidate },
		.machine = machine,
		.fragment = fragment,
		.cpu = fragment->cpu,
		.may_open = may_open
	};
	if (fragment->framing == FRAMING_NONE)
		source->unit = units__of_cpu(units, fragment->cpu) ?: units->all.items;
	else
		source->unit = units__of_trace_id(units, fragment->cpu, trace_id);
	if (!source->unit)
		return false;
	if (fragment->framing != FRAMING_NONE)
		source->cpu = source->unit->info.cpu;
	source__find_turns(source);
	return true;
}

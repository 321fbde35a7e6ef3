// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/calls/stack.h"

#include "cs-etm-base/perf-format.h"

#define MAX_OWN_SITES 4096 /* of one activation; past that the older half goes */
#define MAX_SITES 65536	   /* that are searched, and that are kept of abandoned activations */

static const struct activation outermost = { .frame.type = NO_FRAME };

int call_stack__init(struct cs_etm_call_stack *stack)
{
	*stack = (struct cs_etm_call_stack){};
	return array__push(&stack->activations, outermost);
}

void call_stack__exit(struct cs_etm_call_stack *stack)
{
	array__free(&stack->activations);
	array__free(&stack->levels);
	array__free(&stack->sites);
	map__free(&stack->abandoned);
}

static void keep(struct cs_etm_call_stack *stack, size_t nr)
{
	stack->kept = min_u64(stack->kept, nr);
	stack->levels.nr = min_u64(stack->levels.nr, nr);
}

static void forget_outer_half(struct cs_etm_call_stack *stack)
{
	struct activation *all = stack->activations.items;
	size_t half = call_stack__depth(stack) / 2;
	uint32_t first_site = all[half].first_site;

	stack->activations.nr -= half;
	memmove(all, all + half, stack->activations.nr * sizeof(*all));
	all->frame = outermost.frame;
	array_for_each(activation, &stack->activations)
		activation->first_site -= first_site;
	stack->sites.nr -= first_site;
	if (first_site)
		memmove(stack->sites.items, stack->sites.items + first_site,
			stack->sites.nr * sizeof(*stack->sites.items));
	keep(stack, 0);
}

int call_stack__push(struct cs_etm_call_stack *stack, struct cs_etm_frame frame)
{
	if (unlikely(call_stack__depth(stack) == CS_ETM_MAX_FRAMES))
		forget_outer_half(stack);
	return array__push(&stack->activations,
			   (struct activation){ .frame = frame, .first_site = stack->sites.nr });
}

void call_stack__pop_to(struct cs_etm_call_stack *stack, size_t depth)
{
	if (depth >= call_stack__depth(stack))
		return;
	stack->sites.nr = stack->activations.items[depth + 1].first_site;
	stack->activations.nr = depth + 1;
	keep(stack, depth + 1);
}

static void restart(struct cs_etm_call_stack *stack)
{
	stack->activations.items[0] = outermost;
	stack->activations.nr = 1;
	stack->sites.nr = 0;
	keep(stack, 0);
}

/* Control may yet come back to these, as a coroutine's does. Without memory they are forgotten. */
static void abandon_from(struct cs_etm_call_stack *stack, size_t depth)
{
	size_t site = stack->sites.nr;

	for (size_t i = stack->activations.nr; i-- > depth;) {
		const struct activation *activation = &stack->activations.items[i];

		while (site > activation->first_site && stack->abandoned.nr < MAX_SITES) {
			struct map_entry *entry =
				map__insert(&stack->abandoned, stack->sites.items[--site], 0);

			if (entry)
				entry->value = activation->frame.entry;
		}
	}
}

void call_stack__unwind(struct cs_etm_call_stack *stack, size_t depth)
{
	if (depth == NOT_FOUND) {
		abandon_from(stack, 0);
		restart(stack);
	} else {
		abandon_from(stack, depth + 1);
		call_stack__pop_to(stack, depth);
	}
}

void call_stack__clear(struct cs_etm_call_stack *stack)
{
	restart(stack);
	map__free(&stack->abandoned);
	stack->stop.stopped = false;
}

int call_stack__add_site(struct cs_etm_call_stack *stack, uint64_t site)
{
	size_t first = call_stack__top(stack)->first_site;

	for (size_t i = stack->sites.nr; i-- > first;)
		if (stack->sites.items[i] == site)
			return 0;
	if (unlikely(stack->sites.nr - first == MAX_OWN_SITES)) {
		stack->sites.nr -= MAX_OWN_SITES / 2;
		memcpy(stack->sites.items + first, stack->sites.items + stack->sites.nr,
		       MAX_OWN_SITES / 2 * sizeof(site));
	}
	return array__push(&stack->sites, site);
}

bool call_stack__find_site(const struct cs_etm_call_stack *stack, uint64_t site, size_t *depth)
{
	size_t floor = stack->sites.nr - min_u64(stack->sites.nr, MAX_SITES);
	const struct map_entry *abandoned;

	for (size_t i = stack->sites.nr; i-- > floor;) {
		if (stack->sites.items[i] != site)
			continue;
		*depth = array__count_leading(each, &stack->activations, each->first_site <= i) - 1;
		return true;
	}
	*depth = NOT_FOUND;
	abandoned = map__find(&stack->abandoned, site, 0);
	if (!abandoned)
		return false;
	for (size_t i = call_stack__depth(stack); i > call_stack__search_floor(stack); i--) {
		if (stack->activations.items[i].frame.entry == abandoned->value) {
			*depth = i;
			break;
		}
	}
	return true;
}

size_t call_stack__find_return(const struct cs_etm_call_stack *stack, uint64_t address)
{
	for (size_t i = call_stack__depth(stack); i > call_stack__search_floor(stack); i--)
		if (frame__returns_to(&stack->activations.items[i].frame, address))
			return i - 1;
	return NOT_FOUND;
}

size_t call_stack__chain(const struct cs_etm_call_stack *stack, const struct cs_etm_sample *sample,
			 uint64_t *out, size_t depth)
{
	const struct cs_etm_call_stack *lender = stack->lender;
	uint8_t cpumode = sample->cpumode;
	size_t nr = 0;

	if (!depth--)
		return 0;
	out[nr++] = context_mark(cpumode);
	out[nr++] = sample->ip;
	for (size_t i = call_stack__depth(stack); depth; i--) {
		const struct cs_etm_frame *frame;

		if (unlikely(lender) && i <= stack->borrowed) {
			stack = lender;
			lender = NULL;
			i = call_stack__depth(stack);
		}
		if (!i)
			break;
		frame = &stack->activations.items[i].frame;
		/* Some of the frames below it are over, and it is not known which. */
		if (frame->type == CS_ETM_FRAME_RESUMED)
			break;
		if (frame->type == CS_ETM_FRAME_CALLBACK)
			continue;
		if (frame->cpumode != cpumode) {
			cpumode = frame->cpumode;
			out[nr++] = context_mark(cpumode);
		}
		out[nr++] = frame->return_address;
		depth--;
	}
	return nr;
}

int cs_etm_call_stack__new(struct cs_etm_call_stack **stack)
{
	*stack = malloc(sizeof(**stack));
	if (*stack && !call_stack__init(*stack))
		return 0;
	free(*stack);
	*stack = NULL;
	return -ENOMEM;
}

void cs_etm_call_stack__delete(struct cs_etm_call_stack *stack)
{
	if (stack)
		call_stack__exit(stack);
	free(stack);
}

void cs_etm_call_stack__unwind(struct cs_etm_call_stack *stack, size_t depth)
{
	if (depth < call_stack__depth(stack))
		call_stack__unwind(stack, depth);
}

size_t cs_etm_call_stack__depth(const struct cs_etm_call_stack *stack)
{
	return call_stack__depth(stack);
}

const struct cs_etm_frame *cs_etm_call_stack__frame(const struct cs_etm_call_stack *stack,
						    size_t index)
{
	return index < call_stack__depth(stack) ? &stack->activations.items[index + 1].frame : NULL;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/call-search.h"

#define SEARCH_DEPTH 4096 /* frames that one surprise may look through */
#define MAX_SITES 65536
#define LANDING_PAD_REACH 32768 /* bytes between a call and the code that catches for it */

/* The activation that runs with @depth frames under it. Nothing is known of the outermost. */
static struct site activation(const struct call_stack *stack, size_t depth)
{
	const struct frame *frame = depth ? &stack->frames.items[depth - 1] : NULL;

	return frame ? (struct site){ frame->base.entry, depth, frame->serial } : (struct site){};
}

int call_stack__remember_site(struct call_stack *stack, uint64_t return_address)
{
	struct map_entry *entry = map__find(&stack->site_index, return_address, 0);

	if (unlikely(!entry)) {
		if (stack->sites.nr == MAX_SITES)
			return 0;
		if (array__reserve(&stack->sites, 1))
			return -ENOMEM;
		entry = map__insert(&stack->site_index, return_address, 0);
		if (!entry)
			return -ENOMEM;
		entry->value = ++stack->sites.nr;
	}
	stack->sites.items[entry->value - 1] = activation(stack, stack->frames.nr);
	return 0;
}

const struct site *call_stack__find_site(const struct call_stack *stack, uint64_t return_address)
{
	const struct map_entry *entry = map__find(&stack->site_index, return_address, 0);

	return entry ? &stack->sites.items[entry->value - 1] : NULL;
}

static size_t search_floor(const struct call_stack *stack)
{
	return stack->frames.nr - min_u64(stack->frames.nr, SEARCH_DEPTH);
}

size_t call_stack__search_return(const struct call_stack *stack, uint64_t address)
{
	for (size_t i = stack->frames.nr; i-- > search_floor(stack);)
		if (returns_to(&stack->frames.items[i].base, address))
			return i;
	return NOT_FOUND;
}

size_t call_stack__search_caller(const struct call_stack *stack, const struct site *site)
{
	if (site->depth <= stack->frames.nr &&
	    activation(stack, site->depth).serial == site->serial)
		return site->depth;
	for (size_t i = stack->frames.nr; i > search_floor(stack); i--)
		if (activation(stack, i).entry == site->entry)
			return i;
	return NOT_FOUND;
}

size_t call_stack__search_pad(const struct call_stack *stack, uint64_t address, size_t end)
{
	uint64_t low = 0, high = UINT64_MAX, nearest = LANDING_PAD_REACH;
	size_t floor = search_floor(stack), found = NOT_FOUND;

	for (size_t i = floor; i < stack->frames.nr; i++) {
		uint64_t entry = stack->frames.items[i].base.entry;

		if (entry <= address)
			low = max_u64(low, entry);
		else
			high = min_u64(high, entry);
	}
	for (size_t i = floor; i < end; i++) {
		uint64_t call = stack->frames.items[i].base.return_address;

		if (call <= low || call > high)
			continue;
		if (bytes_apart(call, address) <= nearest) {
			nearest = bytes_apart(call, address);
			found = i;
		} else if (found != NOT_FOUND &&
			   activation(stack, i).entry == activation(stack, found).entry) {
			found = i;
		}
	}
	return found;
}

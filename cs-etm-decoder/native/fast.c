// SPDX-License-Identifier: GPL-2.0
/*
 * One turn of the loop takes up to three atom packets with one table lookup, and then the address
 * that follows, and any timestamp or cycle count. The table is keyed by location, not linked, so
 * after an indirect branch the next lookup need not wait for the last. flow.c says the same things
 * slowly.
 */
#include "cs-etm-decoder/native/fast.h"

#include "cs-etm-decoder/native/window.h"

#define MAX_ATOMS 24 /* in a packet */

static const uint64_t kept_ticks[] = { 0, -BIT(7), -BIT(14), -BIT(21), -BIT(28) };

/* What the loop works on. It is all in one place, so that one register reaches it. */
struct hot {
	struct window window;
	size_t at;
	unsigned int spent; /* atoms of the packet there */
	uint64_t location;  /* less the bias */
	struct placement placement;
	uint64_t nr_words;	/* in the placement */
	uint64_t flags;		/* of a slot's tag */
	uint64_t tag, where;	/* what the placement adds to a slot's tag, and to a log entry */
	uint64_t ticks, cycles; /* the latest timestamp, and the batch's total */
	uint32_t cycle_threshold;
	struct return_stack returns;
	const struct step_cache *cache;
	const char *arena;
	struct batch *out;
	const struct log_entry *log; /* its start */
	uint32_t nr_packets;
	struct stamp *stamp, *count; /* the next in the batch's arrays */
	uint64_t *newest;	     /* in @history */
	uint64_t history[3 + WINDOW];
	/* Just after the latest address, if there was one. */
	struct {
		const struct log_entry *log;
		size_t at;
		struct return_stack returns;
	} confirmed;
};

enum outcome {
	OTHER_PACKET,
	NO_SLOT,
	NO_STEP,
	NEEDS_VIEW,
	NO_PLACEMENT, /* for the location, which has no bias */
};

INLINE void set_placement(struct hot *hot, const struct placement *placement)
{
	hot->placement = *placement;
	hot->nr_words = placement->size / 4;
	hot->tag = placement->tag | hot->flags;
	hot->where = log_entry__where(0, placement->bias);
}

/* Turns the view's @location into the placement's. False if that needs a call. */
INLINE bool place(struct hot *hot, uint64_t *location, struct kind kind)
{
	uint64_t offset = *location - hot->placement.start;

	/* In A64 the same comparison checks the alignment. */
	if (unlikely(kind.aarch32 ? offset >= hot->placement.size :
				    (offset >> 2 | offset << 62) >= hot->nr_words)) {
		uint32_t view = hot->placement.view;
		const struct placement *hinted =
			&hot->cache
				 ->placements[hot->cache->hints[page_hint__index(view, *location)]];

		if (!placement__holds(hinted, view, *location) ||
		    location__is_aarch32(*location) != kind.aarch32)
			return false;
		set_placement(hot, hinted);
	}
	*location -= hot->placement.bias;
	return true;
}

INLINE uint64_t tag_at(const struct hot *hot, size_t at, unsigned int spent)
{
	return hot->tag | (load_le32(hot->window.bytes + at) & low_bytes[hot->window.atoms[at]]) |
	       spent << SKIPPED_ATOMS_SHIFT;
}

INLINE void push_calls(struct hot *hot, const struct slot *slot)
{
	const char *step = hot->arena + (size_t)slot->object * STEP_UNIT;
	const struct step_calls *calls = (const struct step_calls *)step - 1;
	struct return_stack *stack = &hot->returns;

	/* Even a call that has returned has dropped the oldest entry of a full stack. */
	stack->nr = min_u64(stack->nr, RETURN_STACK_DEPTH - calls->peak) + calls->open;
	for (uint32_t i = 0; i < calls->open; i++)
		stack->locations[++stack->top % RETURN_STACK_DEPTH] =
			calls->returns[i] + hot->placement.bias;
}

INLINE void copy_returns(struct return_stack *to, struct return_stack *from)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < RETURN_STACK_DEPTH; i += LANES / sizeof(uint64_t))
		LANES_AT(to->locations + i) = LANES_AT(from->locations + i);
	to->top = from->top;
	to->nr = from->nr;
}

/* Takes the timestamp or cycle count at @at, if there is one. Returns its size, or 0. */
INLINE size_t take_time(struct hot *hot, size_t at, const struct log_entry *log)
{
	const uint8_t *packet = hot->window.bytes + at;
	struct stamp stamp = { 0, hot->nr_packets, log - hot->log };
	size_t size = hot->window.times[at];

	if (!size)
		return 0;
	if (packet[0] >= FIRST_CYCLE_COUNT_HEADER) {
		hot->cycles += hot->cycle_threshold;
		if (packet[0] == LONG_CYCLE_COUNT_HEADER)
			hot->cycles += read_number(packet + 1, size - 1);
		else
			hot->cycles += packet[size - 1] & (size == 1 ? 0x3 : 0xf);
		stamp.ticks = hot->cycles;
		*hot->count++ = stamp;
		return size;
	}
	stamp.ticks = (hot->ticks & kept_ticks[size - 1]) | read_number(packet + 1, size - 1);
	if (unlikely(packet[0] != ETM4_HEADER_TIMESTAMP)) {
		size = time_size(&hot->window, at);
		if (!size)
			return 0;
	}
	hot->ticks = stamp.ticks;
	*hot->stamp++ = stamp;
	return size;
}

/* It calls nothing, so that all that it needs stays in registers. */
INLINE enum outcome run_window(struct hot *hot, struct kind kind)
{
	const struct window *window = &hot->window;
	const struct slot *slots = hot->cache->tables[STEP_TABLE]->slots;
	const unsigned int shift = hot->cache->tables[STEP_TABLE]->shift;
	struct log_entry *log = hot->out->log.items + hot->out->log.nr;
	struct log_entry entry = log__before(hot->out, hot->out->log.nr);
	unsigned int spent = kind.return_stack ? hot->spent : 0;
	uint64_t location = hot->location, *newest = hot->newest;
	enum outcome outcome = OTHER_PACKET;
	size_t at = hot->at, size;

	for (;;) {
		const struct slot *slot;

		size = window->atoms[at];
		if (unlikely(!size)) {
			size = kind.times ? take_time(hot, at, log) : 0;
			if (!size)
				break;
			at += size;
			goto address;
		}
		if (kind.return_stack && location == UNKNOWN_LOCATION) {
			if (unlikely(!hot->returns.nr))
				break;
			location = return_stack__pop(&hot->returns);
			if (unlikely(location__is_aarch32(location) != kind.aarch32) ||
			    !place(hot, &location, kind)) {
				outcome = NO_PLACEMENT;
				break;
			}
		}
		slot = slots__find(slots, shift, location, tag_at(hot, at, spent));
		if (unlikely(!slot)) {
			outcome = NO_SLOT;
			break;
		}
		if (unlikely(!slot->instructions)) {
			outcome = slot->object == LEAVES_SEGMENT ? NEEDS_VIEW : NO_STEP;
			break;
		}
		entry.where = hot->where | slot->object;
		entry.instructions += slot->instructions;
		entry.taken += slot->taken;
		*log++ = entry;
		location = slot->next;
		at += kind.return_stack ? slot->packets : size;
		if (kind.return_stack) {
			spent = slot->atoms;
			if (slot->calls)
				push_calls(hot, slot);
		}
address:
		size = window->addresses[at];
		if (!size)
			continue;
		if (unlikely(location != UNKNOWN_LOCATION))
			break;
		newest[1] = expand_address(window->bytes + at, size, newest, kind.aarch32);
		location = location__from_trace(*++newest, kind.aarch32);
		at += size;
		hot->confirmed.log = log;
		hot->confirmed.at = at;
		if (kind.return_stack)
			copy_returns(&hot->confirmed.returns, &hot->returns);
		if (!place(hot, &location, kind)) {
			outcome = NO_PLACEMENT;
			break;
		}
	}

	hot->at = at;
	hot->spent = spent;
	hot->location = location;
	hot->newest = newest;
	hot->out->log.nr = log - hot->out->log.items;
	return outcome;
}

static uint64_t location_in_view(const struct hot *hot)
{
	return hot->location == UNKNOWN_LOCATION ? UNKNOWN_LOCATION :
						   hot->location + hot->placement.bias;
}

/* Supplies what the loop has stopped for. Returns 1 if it can go on, 0, or a negative errno. */
static int supply(struct pass *pass, struct hot *hot, enum outcome outcome)
{
	struct step_cache *cache = pass->native->cache;
	uint32_t view = hot->placement.view;
	int err = 0;

	pass->key.placement = hot->placement;
	if (outcome == NO_SLOT)
		return step_cache__load_slot(cache, &pass->key, hot->location, tag_at(hot, hot->at, hot->spent)) ?:
			       1;
	if (outcome != NEEDS_VIEW && outcome != NO_PLACEMENT)
		return 0;
	if (outcome == NEEDS_VIEW)
		hot->location = location_in_view(hot);
	pass->key.placement = placement__of_view(view);
	set_placement(hot, &pass->key.placement);
	if (outcome == NEEDS_VIEW)
		return 1;
	if (hot->location == UNKNOWN_LOCATION ||
	    location__is_aarch32(hot->location) != pass->state->aarch32)
		return 0;
	err = step_cache__place(cache, &pass->key, view, hot->location);
	set_placement(hot, &pass->key.placement);
	hot->location -= hot->placement.bias;
	return err ?: 1;
}

static int open_window(struct pass *pass, struct hot *hot)
{
	const struct native_state *state = pass->state;
	struct batch *out = pass->out;

	/* With the return stack, each atom can be a step. */
	if (array__reserve(&out->log, (hot->flags & TAG_RETURN_STACK ? MAX_ATOMS : 1) * MEASURED) ||
	    array__reserve(&out->stamps, WINDOW) ||
	    (pass->native->config.cycle_counts && array__reserve(&out->cycles, WINDOW)))
		return -ENOMEM;
	hot->at = 0;
	hot->log = out->log.items;
	hot->stamp = out->stamps.items + out->stamps.nr;
	hot->count = out->cycles.items ? out->cycles.items + out->cycles.nr : NULL;
	for (int i = 0; i < 3; i++)
		hot->history[2 - i] = state->history[i];
	hot->newest = hot->history + 2;
	hot->confirmed.log = NULL;
	return pass__set_checkpoint(pass);
}

/* How many of @stamps came before the log had more than @steps. */
static uint32_t stamps_up_to(const struct stamp *stamps, uint32_t nr, uint32_t steps)
{
	while (nr && stamps[nr - 1].steps > steps)
		nr--;
	return nr;
}

/*
 * Moves it to the first atoms after the latest address. Only an address changes the history, so
 * most of the state then is the state now. @ticks are those at the start of the window.
 */
static void move_checkpoint(struct pass *pass, const struct hot *hot, struct batch_mark start,
			    uint64_t ticks)
{
	struct checkpoint *checkpoint = &pass->checkpoint;
	struct native_state *then = &checkpoint->state;
	struct batch_mark *mark = &checkpoint->mark;
	const struct batch *out = pass->out;
	size_t at = hot->confirmed.at;

	pass__confirm(pass);
	*mark = batch__mark(out);
	mark->steps = hot->confirmed.log - out->log.items;
	if (mark->steps == out->log.nr)
		return;
	mark->stamps = stamps_up_to(out->stamps.items, mark->stamps, mark->steps);
	mark->cycles = stamps_up_to(out->cycles.items, mark->cycles, mark->steps);
	while (!hot->window.atoms[at])
		at += time_size(&hot->window, at);
	checkpoint->done = pass->input->done + at;
	checkpoint->sequence_start = pass->sequence_start;
	*then = *pass->state;
	then->location = location__from_trace(then->history[0], then->aarch32);
	then->where = WHERE_GIVEN;
	then->ticks =
		mark->stamps > start.stamps ? out->stamps.items[mark->stamps - 1].ticks : ticks;
	if (hot->flags & TAG_RETURN_STACK)
		then->returns = hot->confirmed.returns;
}

/* Brings the pass up to date. @start marks the batch as it was when the window was opened. */
static void close_window(struct pass *pass, const struct hot *hot, struct batch_mark start)
{
	struct native_state *state = pass->state;
	struct batch *out = pass->out;
	uint64_t ticks = state->ticks;

	out->stamps.nr = hot->stamp - out->stamps.items;
	out->cycles.nr = hot->count ? hot->count - out->cycles.items : 0;
	for (int i = 0; i < 3; i++)
		state->history[i] = hot->newest[-i];
	state->location = location_in_view(hot);
	state->ticks = hot->ticks;
	state->returns = hot->returns;
	if (hot->confirmed.log)
		move_checkpoint(pass, hot, start, ticks);
	if (out->log.nr > pass->checkpoint.mark.steps)
		pass->unconfirmed = true;
	if (state->location == UNKNOWN_LOCATION)
		state->where =
			hot->confirmed.log && !pass->unconfirmed ? WHERE_UNKNOWN : WHERE_AWAITED;
	else if (out->log.nr > start.steps &&
		 !(batch__step(out, out->log.nr - 1)->last.flags & CS_ETM_FLAG_INDIRECT))
		state->where = WHERE_WALKED;
	else if (out->log.nr > start.steps || state->where == WHERE_AWAITED)
		state->where = WHERE_GIVEN;
	pass->input->done += hot->at;
}

INLINE int decode_window(struct pass *pass, struct hot *hot, size_t stop, struct kind kind)
{
	int result;

	measure(&hot->window, pass->input->bytes + pass->input->done, stop, &pass->native->config,
		kind);
	do
		result = supply(pass, hot, run_window(hot, kind));
	while (result > 0);
	return result;
}

INLINE int decode_window_in(struct pass *pass, struct hot *hot, size_t stop, bool aarch32)
{
	const struct etm4_config *config = &pass->native->config;
	bool times = config->timestamps || config->cycle_counts;

	if (config->return_stack && times)
		return decode_window(pass, hot, stop, (struct kind){ aarch32, true, true });
	if (config->return_stack)
		return decode_window(pass, hot, stop, (struct kind){ aarch32, true, false });
	if (times)
		return decode_window(pass, hot, stop, (struct kind){ aarch32, false, true });
	return decode_window(pass, hot, stop, (struct kind){ aarch32, false, false });
}

INLINE int decode(struct pass *pass)
{
	const struct etm4_config *config = &pass->native->config;
	const struct native_state *state = pass->state;
	struct native_input *input = pass->input;
	struct hot hot;
	size_t stop;

	hot.flags = (config->return_stack ? TAG_RETURN_STACK : 0) |
		    (config->waits_are_traced ? TAG_WAITS : 0);
	set_placement(&hot, &pass->key.placement);
	hot.location = state->location - hot.placement.bias;
	hot.spent = 0;
	hot.ticks = state->ticks;
	hot.cycles = batch__cycles_before(pass->out, pass->out->cycles.nr);
	hot.cycle_threshold = state->cycle_threshold;
	hot.returns = state->returns;
	hot.cache = pass->native->cache;
	hot.arena = pass->out->arena;
	hot.nr_packets = pass->out->packets.nr;
	hot.out = pass->out;
	do {
		struct batch_mark start = batch__mark(pass->out);
		int err = open_window(pass, &hot);
		size_t end = min_u64(input->stop, pass->checkpoint.done + MAX_UNCONFIRMED_BYTES);

		if (err || input->done + NATIVE_FAST_MARGIN >= end)
			return err ?: (int)hot.spent;
		stop = min_u64(end - NATIVE_FAST_MARGIN - input->done, WINDOW);
		err = state->aarch32 ? decode_window_in(pass, &hot, stop, true) :
				       decode_window_in(pass, &hot, stop, false);
		if (err)
			return err;
		close_window(pass, &hot, start);
	} while (hot.at >= stop && input->bytes[input->done] >= ETM4_FIRST_ATOM_HEADER &&
		 state->where != WHERE_UNKNOWN &&
		 (state->where == WHERE_AWAITED ||
		  location__is_aarch32(state->location) == state->aarch32));
	return hot.spent;
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,bmi2"))) static int decode_avx2(struct pass *pass)
{
	return decode(pass);
}
#endif

int pass__decode_fast(struct pass *pass)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return decode_avx2(pass);
#endif
	return decode(pass);
}

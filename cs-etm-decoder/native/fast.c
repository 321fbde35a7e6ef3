// SPDX-License-Identifier: GPL-2.0
/*
 * One turn of the loop takes up to three atom packets with one table lookup, and then the address
 * or timestamp that follows. The table is keyed by location, not linked, so after an indirect branch
 * the next lookup need not wait for the last. flow.c says the same things slowly.
 */
#include "cs-etm-decoder/native/fast.h"

#include "cs-etm-decoder/native/window.h"

#define MAX_ATOMS 24 /* in a packet */

/* The headers of cycle counts. */
#define FIRST_CYCLE_COUNT_HEADER 0x0c /* this and the next have one byte after them */
#define LONG_CYCLE_COUNT_HEADER 0x0e  /* has a number after it */
#define SHORT_CYCLE_COUNT_HEADER 0x10 /* this and the next 15 hold the count themselves */

#define STEPS_PER_TIMESTAMP 8 /* at most, where there are many */

/* A log entry as a vector, which leaves the loop's other units free: where, and both totals. */
typedef uint64_t entry_words __attribute__((vector_size(16), aligned(8), may_alias));

/* What the loop works on. It is all in one place, so that one register reaches it. */
struct hot {
	struct window window;
	size_t at;
	unsigned int spent; /* atoms of the packet there */
	uint64_t location;  /* less the bias */
	const struct placement *placement;
	size_t stop;
	uint64_t flags;		/* of a slot's tag */
	uint64_t ticks, cycles; /* the latest timestamp, and the batch's total */
	uint32_t cycle_threshold, view;
	struct etm4_config config;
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

/* Turns the view's @location into that of a @placement. False if finding one needs a call. */
INLINE bool place(const struct hot *hot, const struct placement **placement, uint64_t *location)
{
	if (unlikely(*location - (*placement)->start >= (*placement)->size)) {
		const struct step_cache *cache = hot->cache;
		const struct placement *hinted =
			&cache->placements[cache->hints[page_hint__index(hot->view, *location)]];

		if (unlikely(!placement__holds(hinted, hot->view, *location)))
			return false;
		*placement = hinted;
	}
	*location -= (*placement)->bias;
	return true;
}

INLINE uint64_t tag_at(const struct hot *hot, const struct placement *placement, size_t at,
		       size_t shape, uint64_t spent)
{
	return placement->tag | hot->flags | window__packets(&hot->window, at, shape) |
	       spent << TAG_SPENT_SHIFT;
}

INLINE void log_step(const struct placement *placement, const struct slot *slot,
		     struct log_entry *entry, entry_words *totals)
{
	*totals &= (entry_words){ 0, UINT64_MAX };
	*totals += *(const entry_words *)&slot->entry &
		   (entry_words){ BIT(STEP_BITS) - 1, UINT64_MAX };
	*(entry_words *)entry = *totals | *(const entry_words *)&placement->entry;
}

INLINE void push_calls(struct hot *hot, const struct slot *slot, uint64_t bias)
{
	const struct step *step = arena__step(hot->arena, log_entry__step(&slot->entry));
	const struct step_calls *calls = (const struct step_calls *)step - 1;
	struct return_stack *stack = &hot->returns;

	/* Even a call that has returned has dropped the oldest entry of a full stack. */
	stack->nr = min_u64(stack->nr, RETURN_STACK_DEPTH - calls->peak) + calls->open;
	for (uint32_t i = 0; i < calls->open; i++)
		stack->locations[++stack->top % RETURN_STACK_DEPTH] = calls->returns[i] + bias;
}

INLINE void copy_returns(struct return_stack *to, struct return_stack *from)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < RETURN_STACK_DEPTH; i += LANES / sizeof(uint64_t))
		LANES_AT(to->locations + i) = LANES_AT(from->locations + i);
	to->top = from->top;
	to->nr = from->nr;
}

/* Each gives the size of the packet at @at, or 0 if it is another, or too long for the fast path. */
INLINE size_t read_timestamp(const struct hot *hot, size_t at, uint64_t *ticks)
{
	struct number number = window__number(&hot->window, at + 1), cycles = {};
	uint8_t header = hot->window.bytes[at];

	if ((header & ~1) != ETM4_HEADER_TIMESTAMP || !hot->config.timestamps || number.size > 4)
		return 0;
	if (header & 1)
		cycles = window__number(&hot->window, at + 1 + number.size);
	if (cycles.size > 3)
		return 0;
	*ticks = (*ticks & -BIT(7 * number.size)) | number.value;
	return 1 + number.size + cycles.size;
}

INLINE size_t read_cycle_count(const struct hot *hot, size_t at, uint64_t *cycles)
{
	uint8_t header = hot->window.bytes[at];
	struct number number = { header & 0x3, 0 };

	if (!hot->config.cycle_counts)
		return 0;
	if ((header & ~1) == FIRST_CYCLE_COUNT_HEADER)
		number = (struct number){ hot->window.bytes[at + 1] & 0xf, 1 };
	else if (header == LONG_CYCLE_COUNT_HEADER && !hot->config.commits_in_cycle_counts)
		number = window__number(&hot->window, at + 1);
	else if ((header & ~0xf) != SHORT_CYCLE_COUNT_HEADER)
		return 0;
	if (number.size > 3)
		return 0;
	*cycles += (uint64_t)hot->cycle_threshold + number.value;
	return 1 + number.size;
}

/* Takes the timestamp that ends the turn at @at. Returns the turn's size. */
INLINE size_t take_timestamp(struct hot *hot, size_t at, size_t shape, const struct log_entry *log,
			     struct kind kind)
{
	size_t size = shape__size(shape);

	hot->ticks = window__timestamp(&hot->window, at + size, shape, hot->ticks, kind);
	*hot->stamp++ = (struct stamp){ hot->ticks, hot->nr_packets, log - hot->log };
	return size;
}

/* Takes a timestamp or cycle count that has no shape, if there is one. Returns its size, or 0. */
INLINE size_t take_time(struct hot *hot, size_t at, const struct log_entry *log)
{
	size_t size;

	if (at >= hot->stop)
		return 0;
	if (likely(hot->window.bytes[at] < FIRST_CYCLE_COUNT_HEADER)) {
		size = read_timestamp(hot, at, &hot->ticks);
		if (likely(size))
			*hot->stamp++ =
				(struct stamp){ hot->ticks, hot->nr_packets, log - hot->log };
	} else {
		size = read_cycle_count(hot, at, &hot->cycles);
		if (likely(size))
			*hot->count++ =
				(struct stamp){ hot->cycles, hot->nr_packets, log - hot->log };
	}
	return size;
}

/* It calls nothing, so that all that it needs stays in registers. */
INLINE enum outcome run_window(struct hot *hot, struct kind kind)
{
	const struct window *window = &hot->window;
	const struct placement *placement = hot->placement;
	const struct slot *slots = hot->cache->tables[STEP_TABLE]->slots;
	const unsigned int shift = hot->cache->tables[STEP_TABLE]->shift;
	struct log_entry *log = hot->out->log.items + hot->out->log.nr;
	const struct log_entry last = log__before(hot->out, hot->out->log.nr);
	entry_words totals = *(const entry_words *)&last;
	unsigned int spent = kind.return_stack ? hot->spent : 0;
	uint64_t location = hot->location, *newest = hot->newest;
	enum outcome outcome = OTHER_PACKET;
	size_t at = hot->at;

	for (;;) {
		size_t shape = window->shapes[at], size;
		const struct slot *slot;

		if (unlikely(!(shape & ATOMS_IN_SHAPE))) {
			if (shape__has_address(shape) && location == UNKNOWN_LOCATION)
				goto address;
			size = shape__has_timestamp(shape) ?
				       take_timestamp(hot, at, shape, log, kind) :
				       take_time(hot, at, log);
			if (!size)
				break;
			at += size;
			continue;
		}
		if (kind.return_stack && location == UNKNOWN_LOCATION) {
			if (unlikely(!hot->returns.nr))
				break;
			location = return_stack__pop(&hot->returns);
			if (unlikely(location__is_aarch32(location) != kind.aarch32) ||
			    !place(hot, &placement, &location)) {
				outcome = NO_PLACEMENT;
				break;
			}
		}
		slot = slots__find(slots, shift, location,
				   tag_at(hot, placement, at, shape, spent));
		if (unlikely(!slot)) {
			outcome = NO_SLOT;
			break;
		}
		if (kind.return_stack ||
		    unlikely(!shape__has_address(shape) || slot__distance(slot) != SLOT_INDIRECT)) {
			if (likely(slot__distance(slot) > SLOT_INDIRECT)) {
				location += slot__distance(slot);
			} else if (slot__distance(slot) == SLOT_INDIRECT) {
				location = UNKNOWN_LOCATION;
			} else {
				outcome =
					slot__distance(slot) == SLOT_NO_STEP ? NO_STEP : NEEDS_VIEW;
				break;
			}
			log_step(placement, slot, log++, &totals);
			if (kind.return_stack) {
				at += slot__packets(slot);
				spent = slot__atoms(slot);
				if (slot->entry.where & SLOT_CALLS)
					push_calls(hot, slot, placement->bias);
			} else if (shape__has_timestamp(shape)) {
				at += take_timestamp(hot, at, shape, log, kind);
			} else {
				at += shape__atoms(shape);
			}
			continue;
		}
		log_step(placement, slot, log++, &totals);
address:
		at += shape__size(shape);
		newest[1] = window__address(window, at, shape, newest, kind);
		location = location__from_trace(*++newest, kind.aarch32);
		hot->confirmed.log = log;
		hot->confirmed.at = at;
		if (kind.return_stack)
			copy_returns(&hot->confirmed.returns, &hot->returns);
		if (!place(hot, &placement, &location)) {
			outcome = NO_PLACEMENT;
			break;
		}
	}

	hot->at = at;
	hot->placement = placement;
	hot->spent = spent;
	hot->location = location;
	hot->newest = newest;
	hot->out->log.nr = log - hot->out->log.items;
	return outcome;
}

static uint64_t location_in_view(const struct hot *hot)
{
	return hot->location == UNKNOWN_LOCATION ? UNKNOWN_LOCATION :
						   hot->location + hot->placement->bias;
}

/* Supplies what the loop has stopped for. Returns 1 if it can go on, 0, or a negative errno. */
static int supply(struct pass *pass, struct hot *hot, enum outcome outcome)
{
	struct step_cache *cache = pass->native->cache;
	struct code_key *key = &pass->key;
	int err = 0;

	key->placement = *hot->placement;
	hot->placement = &key->placement;
	if (outcome == NO_SLOT) {
		uint64_t tag = tag_at(hot, hot->placement, hot->at, hot->window.shapes[hot->at],
				      hot->spent);

		return step_cache__load_slot(cache, key, hot->location, tag) ?: 1;
	}
	if (outcome != NEEDS_VIEW && outcome != NO_PLACEMENT)
		return 0;
	if (outcome == NEEDS_VIEW)
		hot->location = location_in_view(hot);
	key->placement = placement__of_view(hot->view);
	if (outcome == NEEDS_VIEW)
		return 1;
	if (hot->location == UNKNOWN_LOCATION ||
	    location__is_aarch32(hot->location) != pass->state->aarch32)
		return 0;
	err = step_cache__place(cache, key, hot->view, hot->location);
	hot->location -= key->placement.bias;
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
	for (uint64_t unused = 0; !shape__atoms(hot->window.shapes[at]);)
		at += read_timestamp(hot, at, &unused) ?: read_cycle_count(hot, at, &unused);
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

/* Whether the return stack has said where the last step leads. That step is cold, so it comes last. */
static bool ends_in_return(const struct hot *hot)
{
	return hot->config.return_stack &&
	       (batch__step(hot->out, hot->out->log.nr - 1)->last.flags & CS_ETM_FLAG_INDIRECT);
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
	else if (out->log.nr > start.steps && pass->unconfirmed && !ends_in_return(hot))
		state->where = WHERE_WALKED;
	else if (out->log.nr > start.steps || state->where == WHERE_AWAITED)
		state->where = WHERE_GIVEN;
	pass->input->done += hot->at;
}

INLINE int decode_window(struct pass *pass, struct hot *hot, struct kind kind)
{
	const struct native_input *input = pass->input;
	const struct batch *out = pass->out;
	int result;

	window__fill(&hot->window, input->bytes + input->done, input->size - input->done, hot->stop,
		     out->stamps.nr * STEPS_PER_TIMESTAMP > out->log.nr, kind);
	do
		result = supply(pass, hot, run_window(hot, kind));
	while (result > 0);
	return result;
}

INLINE int decode_window_in(struct pass *pass, struct hot *hot, bool aarch32, bool wide)
{
	if (hot->config.return_stack)
		return decode_window(pass, hot, (struct kind){ aarch32, true, wide });
	return decode_window(pass, hot, (struct kind){ aarch32, false, wide });
}

/* Whether the window's end was all that stopped the loop. */
static bool goes_on(const struct pass *pass, const struct hot *hot)
{
	const struct native_state *state = pass->state;

	if (hot->at < hot->stop || state->where == WHERE_UNKNOWN)
		return false;
	if (state->where == WHERE_AWAITED && pass->unconfirmed)
		return true;
	return pass->input->bytes[pass->input->done] >= ETM4_FIRST_ATOM_HEADER &&
	       (state->where == WHERE_AWAITED ||
		location__is_aarch32(state->location) == state->aarch32);
}

INLINE int decode(struct pass *pass, bool wide)
{
	const struct etm4_config *config = &pass->native->config;
	const struct native_state *state = pass->state;
	struct native_input *input = pass->input;
	struct hot hot;

	hot.config = *config;
	hot.flags = (config->return_stack ? TAG_RETURN_STACK : 0) |
		    (config->waits_are_traced ? TAG_WAITS : 0);
	hot.placement = &pass->key.placement;
	hot.view = hot.placement->view;
	hot.location = state->location - hot.placement->bias;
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
		hot.stop = min_u64(end - NATIVE_FAST_MARGIN - input->done, WINDOW);
		err = state->aarch32 ? decode_window_in(pass, &hot, true, wide) :
				       decode_window_in(pass, &hot, false, wide);
		if (err)
			return err;
		close_window(pass, &hot, start);
	} while (goes_on(pass, &hot));
	return hot.spent;
}

#ifdef __x86_64__
WIDE_CODE static int decode_avx2(struct pass *pass)
{
	return decode(pass, true);
}
#endif

int pass__decode_fast(struct pass *pass)
{
#ifdef __x86_64__
	/* AMD's pext took hundreds of cycles until Zen 3. */
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
	    !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"))
		return decode_avx2(pass);
#endif
	return decode(pass, false);
}

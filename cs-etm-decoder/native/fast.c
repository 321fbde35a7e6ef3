// SPDX-License-Identifier: GPL-2.0
/*
 * One turn of the loop takes up to three atom packets with one table lookup, and then the address
 * or timestamp that follows. The table is keyed by location, not linked, so after an indirect branch
 * the next lookup need not wait for the last. What is left to wait for is the start of the next
 * packet, so sizes are worked out beforehand, for every byte as if a packet started there, a vector
 * at a time. flow.c says the same things slowly.
 */
#include "cs-etm-decoder/native/fast.h"

#define INLINE static inline __attribute__((always_inline))

#define MAX_TURN_SIZE (STEP_PACKETS + 9 + 5)
#define WINDOW 1024 /* bytes measured at once; an exception throws the rest away */
#define LANES 32
#define MAX_ATOMS 24 /* in a packet */

typedef int8_t lanes __attribute__((vector_size(LANES), aligned(1), may_alias));

#define BYTES_AT(bytes) (*(const lanes *)(bytes))
#define IS_ATOM(bytes) ((BYTES_AT(bytes) & -0x40) == -0x40)
#define IS_CONTINUED(bytes) (BYTES_AT(bytes) < 0)
#define IS(header, bytes) (BYTES_AT(bytes) == (int8_t)(header))

/*
 * For each byte, the size of what would start there: up to three atom packets, an address or a
 * timestamp of up to four bytes. 0 for anything else. A comparison gives -1 for true.
 */
INLINE void measure(const uint8_t *at, size_t size, uint8_t *sizes, bool aarch32)
{
	for (const uint8_t *end = at + size; at < end; at += LANES, sizes += LANES) {
		lanes one = IS_ATOM(at), two = one & IS_ATOM(at + 1);
		lanes atoms = -(one + two + (two & IS_ATOM(at + 2)));
		lanes more = IS_CONTINUED(at + 1), more2 = more & IS_CONTINUED(at + 2);
		lanes more3 = more2 & IS_CONTINUED(at + 3), too_long = more3 & IS_CONTINUED(at + 4);
		lanes is_short = IS(0x95, at), is_long32 = IS(0x9a, at), is_long64 = IS(0x9d, at);

		if (aarch32) {
			is_short |= IS(0x96, at);
			is_long32 |= IS(0x9b, at);
			is_long64 |= IS(0x9e, at);
		}
		*(lanes *)sizes =
			atoms |
			((BYTES_AT(at) < (int8_t)0x93) & (BYTES_AT(at) > (int8_t)0x8f) & 1) |
			(is_short & (2 - more)) | (is_long32 & 5) | (is_long64 & 9) |
			(IS(ETM4_HEADER_TIMESTAMP, at) & ~too_long & (2 - more - more2 - more3));
	}
}

#define T32_HEADERS (BIT(0x6) | BIT(0xb) | BIT(0xe)) /* by their low four bits */

/* By whether it is T32's, and the packet's size. */
static const struct address_form {
	uint64_t kept;	    /* the bits that come from the history */
	uint64_t high;	    /* the payload's bits that are in place already */
	uint64_t low, next; /* those of its first and second byte */
} address_forms[2][10] = {
	[0][1] = { UINT64_MAX, 0, 0, 0 },
	[0][2] = { ~0x1ffull, 0, 0x7f, 0 },
	[0][3] = { ~0x1ffffull, 0, 0x7f, 0xff00 },
	[0][5] = { ~0xffffffffull, 0xffff0000, 0x7f, 0x7f00 },
	[0][9] = { 0, ~0xffffull, 0x7f, 0x7f00 },
	[1][2] = { ~0xffull, 0, 0x7f, 0 },
	[1][3] = { ~0xffffull, 0xff00, 0x7f, 0 },
	[1][5] = { ~0xffffffffull, 0xffffff00, 0x7f, 0 },
	[1][9] = { 0, ~0xffull, 0x7f, 0 },
};

INLINE uint64_t apply_address(const uint8_t *packet, size_t size, uint64_t base, bool aarch32)
{
	unsigned int t32 = aarch32 && (T32_HEADERS >> (packet[0] & 0xf)) & 1;
	const struct address_form *form = &address_forms[t32][size];
	uint64_t payload = load_le64(packet + 1);

	return (base & form->kept) | (payload & form->high) | (payload & form->low) << (2 - t32) |
	       (payload & form->next) << 1 | t32;
}

static const uint32_t low_bytes[] = { 0, 0xff, 0xffff, 0xffffff, 0xffffffff };

INLINE uint64_t apply_timestamp(const uint8_t *payload, size_t size, uint64_t ticks)
{
	uint32_t word = load_le32(payload) & low_bytes[size];

	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	word = (word & 0x3fff) | (word & 0x3fff0000) >> 2;
	return (ticks & UINT64_MAX << 7 * size) | word;
}

/* What the loop works on. */
struct hot {
	const uint8_t *bytes;
	uint8_t sizes[WINDOW + MAX_TURN_SIZE + LANES];
	size_t done, stop;
	unsigned int spent; /* atoms of the packet at @done */
	struct native_state *state;
	struct step_cache *cache;
	uint64_t tag;
	struct batch *out;
	/* Just after the latest address, if @log is set. */
	struct {
		const struct log_entry *log;
		const struct stamp *stamp;
		size_t at;
		uint64_t ticks;
		struct return_stack returns;
	} confirmed;
};

/* The loop is compiled for each of the usual kinds. */
struct kind {
	bool aarch32, timestamps, return_stack;
};

enum outcome {
	MORE_BYTES,
	NO_SLOT,
	UNUSUAL
};

INLINE uint32_t packets_at(const struct hot *hot, size_t at, unsigned int spent)
{
	return (load_le32(hot->bytes + at) & low_bytes[hot->sizes[at]]) |
	       spent << SKIPPED_ATOMS_SHIFT;
}

/* Takes a timestamp at @at, if there is a short one. Returns its size, or 0. */
INLINE size_t take_timestamp(struct hot *hot, size_t at, const struct log_entry *log,
			     struct stamp **stamp)
{
	struct native_state *state = hot->state;
	size_t size = hot->sizes[at];

	if (hot->bytes[at] != ETM4_HEADER_TIMESTAMP || unlikely(!size))
		return 0;
	state->ticks = apply_timestamp(hot->bytes + at + 1, size - 1, state->ticks);
	*(*stamp)++ =
		(struct stamp){ state->ticks, hot->out->packets.nr, log - hot->out->log.items };
	return size;
}

/* It calls nothing, so that all that it needs stays in registers. */
INLINE enum outcome run_window(struct hot *hot, struct kind kind)
{
	struct native_state *state = hot->state;
	struct batch *out = hot->out;
	const uint8_t *bytes = hot->bytes;
	const struct slot *slots = hot->cache->slots;
	const uint64_t tag = hot->tag, shift = hot->cache->shift;
	uint64_t location = state->location;
	uint64_t newest = state->history[0], older = state->history[1], oldest = state->history[2];
	struct log_entry *log = out->log.items + out->log.nr;
	struct log_entry entry = log__before(out, out->log.nr);
	struct stamp *stamp = out->stamps.items + out->stamps.nr;
	enum outcome outcome = UNUSUAL;
	unsigned int spent = kind.return_stack ? hot->spent : 0;
	size_t at = hot->done;

	for (;;) {
		size_t size = hot->sizes[at];
		const struct slot *slot;
		uint64_t key, base;

		if (unlikely(at >= hot->stop)) {
			outcome = MORE_BYTES;
			break;
		}
		if (unlikely(bytes[at] < ETM4_FIRST_ATOM_HEADER))
			break;
		key = tag | packets_at(hot, at, spent);
		slot = &slots[slot__index(location, key, shift)];
		if (unlikely(!slot__is_for(slot, location, key)))
			slot++;
		if (unlikely(!slot__is_for(slot, location, key))) {
			outcome = NO_SLOT;
			break;
		}
		if (unlikely(!slot->instructions))
			break;
		entry.step = (const void *)(hot->cache->arena + slot->step);
		entry.instructions += slot->instructions;
		entry.taken += slot->taken;
		*log++ = entry;
		location = slot->next;
		at += kind.return_stack ? slot->packets : size;
		if (kind.return_stack) {
			spent = slot->atoms;
			if (slot->calls)
				return_stack__push(&state->returns, entry.step->last_taken);
			if (location == UNKNOWN_LOCATION && bytes[at] >= ETM4_FIRST_ATOM_HEADER &&
			    state->returns.nr) {
				location = return_stack__pop(&state->returns);
				if (unlikely(location__is_aarch32(location) != kind.aarch32))
					break;
			}
		}

		if (unlikely((bytes[at] & 0xf0) != 0x90)) {
			if (unlikely(location == UNKNOWN_LOCATION))
				break;
			at += kind.timestamps ? take_timestamp(hot, at, log, &stamp) : 0;
			continue;
		}
		if (unlikely(location != UNKNOWN_LOCATION || !hot->sizes[at]))
			break;
		base = bytes[at] == 0x91 ? older : newest;
		base = bytes[at] == 0x92 ? oldest : base;
		base = apply_address(bytes + at, hot->sizes[at], base, kind.aarch32);
		if (!kind.aarch32 && unlikely(location__is_aarch32(base)))
			break;
		oldest = older;
		older = newest;
		newest = base;
		location = location__from_trace(newest, kind.aarch32);
		at += hot->sizes[at];
		if (kind.timestamps) {
			at += take_timestamp(hot, at, log, &stamp);
			hot->confirmed.stamp = stamp;
			hot->confirmed.ticks = state->ticks;
		}
		if (kind.return_stack)
			hot->confirmed.returns = state->returns;
		hot->confirmed.log = log;
		hot->confirmed.at = at;
	}

	hot->done = at;
	hot->spent = spent;
	state->location = location;
	state->history[0] = newest;
	state->history[1] = older;
	state->history[2] = oldest;
	out->log.nr = log - out->log.items;
	out->stamps.nr = stamp - out->stamps.items;
	return outcome;
}

INLINE enum outcome run_window_in(struct hot *hot, const struct etm4_config *config, bool aarch32)
{
	if (config->return_stack && config->timestamps)
		return run_window(hot, (struct kind){ aarch32, true, true });
	if (config->return_stack)
		return run_window(hot, (struct kind){ aarch32, false, true });
	if (config->timestamps)
		return run_window(hot, (struct kind){ aarch32, true, false });
	return run_window(hot, (struct kind){ aarch32, false, false });
}

/* Only an address changes the history, so most of the state then is the state now. */
static void move_checkpoint(struct pass *pass, const struct hot *hot)
{
	const struct etm4_config *config = &pass->native->config;
	struct checkpoint *checkpoint = &pass->checkpoint;
	struct native_state *then = &checkpoint->state;

	checkpoint->done = pass->input->done + hot->confirmed.at;
	checkpoint->run_start = pass->run_start;
	checkpoint->mark = batch__mark(pass->out);
	checkpoint->mark.steps = hot->confirmed.log - pass->out->log.items;
	*then = *pass->state;
	then->location = location__from_trace(then->history[0], then->aarch32);
	then->where = WHERE_GIVEN;
	if (config->timestamps) {
		checkpoint->mark.stamps = hot->confirmed.stamp - pass->out->stamps.items;
		then->ticks = hot->confirmed.ticks;
	}
	if (config->return_stack)
		then->returns = hot->confirmed.returns;
	pass__confirm(pass);
}

/* After a window that has logged something. */
static void note_whereabouts(struct pass *pass)
{
	const struct step *step = array__last(&pass->out->log)->step;
	struct native_state *state = pass->state;

	if (state->location == UNKNOWN_LOCATION)
		state->where = WHERE_AWAITED;
	else if (step->ranges[step->nr_ranges - 1]->flags & CS_ETM_FLAG_INDIRECT)
		state->where = WHERE_GIVEN;
	else
		state->where = WHERE_WALKED;
	if (pass->out->log.nr > pass->checkpoint.mark.steps)
		pass->unconfirmed = true;
}

INLINE int decode(struct pass *pass, const struct code_key *key)
{
	const struct etm4_config *config = &pass->native->config;
	uint32_t ending = config->return_stack ? ENDS_AT_CALLS : 0;
	struct native_input *input = pass->input;
	enum outcome outcome = MORE_BYTES;
	struct batch *out = pass->out;
	bool aarch32 = pass->state->aarch32;
	struct hot hot;
	int err = 0;

	hot.state = pass->state;
	hot.cache = pass->native->cache;
	hot.tag = code_key__tag(key, ending);
	hot.out = out;
	hot.spent = 0;
	while (outcome == MORE_BYTES) {
		size_t end = min_u64(input->stop, pass->checkpoint.done + MAX_UNCONFIRMED_BYTES);
		size_t logged = out->log.nr;

		if (input->done + NATIVE_FAST_MARGIN >= end)
			break;
		/* With the return stack, each atom can be a step. */
		if (array__reserve(&out->log,
				   (ending ? MAX_ATOMS : 1) * (WINDOW + MAX_TURN_SIZE)) ||
		    array__reserve(&out->stamps, WINDOW))
			return -ENOMEM;
		hot.bytes = input->bytes + input->done;
		hot.done = 0;
		hot.stop = min_u64(end - NATIVE_FAST_MARGIN - input->done, WINDOW);
		hot.confirmed.log = NULL;
		if (aarch32)
			measure(hot.bytes, hot.stop + MAX_TURN_SIZE, hot.sizes, true);
		else
			measure(hot.bytes, hot.stop + MAX_TURN_SIZE, hot.sizes, false);
		do {
			outcome = aarch32 ? run_window_in(&hot, config, true) :
					    run_window_in(&hot, config, false);
			if (outcome == NO_SLOT)
				err = step_cache__load_slot(
					hot.cache, key, hot.state->location,
					ending | packets_at(&hot, hot.done, hot.spent));
		} while (outcome == NO_SLOT && !err);
		if (hot.confirmed.log)
			move_checkpoint(pass, &hot);
		if (out->log.nr > logged)
			note_whereabouts(pass);
		input->done += hot.done;
	}
	return err ?: (int)hot.spent;
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,bmi2"))) static int decode_avx2(struct pass *pass,
								const struct code_key *key)
{
	return decode(pass, key);
}
#endif

int pass__decode_fast(struct pass *pass, const struct code_key *key)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return decode_avx2(pass, key);
#endif
	return decode(pass, key);
}

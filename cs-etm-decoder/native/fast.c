// SPDX-License-Identifier: GPL-2.0
/*
 * One turn of the loop takes up to three atom packets with one table lookup, and then the address
 * or timestamp that follows. The table is keyed by address, not linked, so after an indirect branch
 * the next lookup need not wait for the last. What is left to wait for is the start of the next
 * packet, so sizes are worked out beforehand, for every byte as if a packet started there, a vector
 * at a time. native-flow.c says the same things slowly.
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
 * For each byte, the size of what would start there: up to three atom packets, an A64 address or a
 * timestamp of up to four bytes. 0 for anything else. A comparison gives -1 for true.
 */
INLINE void measure(const uint8_t *at, size_t size, uint8_t *sizes)
{
	for (const uint8_t *end = at + size; at < end; at += LANES, sizes += LANES) {
		lanes one = IS_ATOM(at), two = one & IS_ATOM(at + 1);
		lanes atoms = -(one + two + (two & IS_ATOM(at + 2)));
		lanes more = IS_CONTINUED(at + 1), more2 = more & IS_CONTINUED(at + 2);
		lanes more3 = more2 & IS_CONTINUED(at + 3), too_long = more3 & IS_CONTINUED(at + 4);

		*(lanes *)sizes =
			atoms |
			((BYTES_AT(at) < (int8_t)0x93) & (BYTES_AT(at) > (int8_t)0x8f) & 1) |
			(IS(0x95, at) & (2 - more)) | (IS(0x9a, at) & 5) | (IS(0x9d, at) & 9) |
			(IS(ETM4_HEADER_TIMESTAMP, at) & ~too_long & (2 - more - more2 - more3));
	}
}

/* By the packet's size. */
static const struct address_form {
	uint64_t kept;	    /* the bits that come from the history */
	uint64_t high;	    /* the payload's bits that are in place already */
	uint64_t low, next; /* those of its first and second byte */
} address_forms[] = {
	[1] = { UINT64_MAX, 0, 0, 0 },		[2] = { ~0x1ffull, 0, 0x7f, 0 },
	[3] = { ~0x1ffffull, 0, 0x7f, 0xff00 }, [5] = { ~0xffffffffull, 0xffff0000, 0x7f, 0x7f00 },
	[9] = { 0, ~0xffffull, 0x7f, 0x7f00 },
};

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

/* It calls nothing, so that all that it needs stays in registers. */
INLINE enum outcome run_window(struct hot *hot, bool timestamps, bool return_stack)
{
	struct native_state *state = hot->state;
	struct batch *out = hot->out;
	const uint8_t *bytes = hot->bytes;
	const struct slot *slots = hot->cache->slots;
	const uint64_t tag = hot->tag, shift = hot->cache->shift;
	uint64_t address = state->address;
	uint64_t newest = state->history[0], older = state->history[1], oldest = state->history[2];
	struct log_entry *log = out->log.items + out->log.nr;
	struct log_entry entry = log__before(out, out->log.nr);
	struct stamp *stamp = out->stamps.items + out->stamps.nr;
	enum outcome outcome = UNUSUAL;
	unsigned int spent = return_stack ? hot->spent : 0;
	size_t at = hot->done;

	for (;;) {
		size_t size = hot->sizes[at];
		const struct slot *slot;
		uint64_t key;

		if (unlikely(at >= hot->stop)) {
			outcome = MORE_BYTES;
			break;
		}
		if (unlikely(bytes[at] < ETM4_FIRST_ATOM_HEADER))
			break;
		key = tag | packets_at(hot, at, spent);
		slot = &slots[slot__index(address, key, shift)];
		if (unlikely(!slot__is_for(slot, address, key)))
			slot++;
		if (unlikely(!slot__is_for(slot, address, key))) {
			outcome = NO_SLOT;
			break;
		}
		if (unlikely(!slot->instructions))
			break;
		entry.step = (const void *)(hot->cache->arena + slot->step);
		entry.instructions += slot->instructions;
		entry.taken += slot->taken;
		*log++ = entry;
		address = slot->next;
		at += return_stack ? slot->packets : size;
		if (return_stack) {
			spent = slot->atoms;
			if (slot->calls)
				native_state__push_return(state, entry.step->last_taken->end);
			if (address == UNKNOWN_ADDRESS && bytes[at] >= ETM4_FIRST_ATOM_HEADER &&
			    state->nr_returns)
				address = state->returns[--state->nr_returns];
		}

		if (likely((bytes[at] & 0xf0) == 0x90)) {
			const struct address_form *form = &address_forms[hot->sizes[at]];
			uint64_t payload = load_le64(bytes + at + 1);
			uint64_t base = bytes[at] == 0x91 ? older : newest;

			if (unlikely(address != UNKNOWN_ADDRESS || !hot->sizes[at]))
				break;
			base = bytes[at] == 0x92 ? oldest : base;
			address = (base & form->kept) | (payload & form->high) |
				  (payload & form->low) << 2 | (payload & form->next) << 1;
			oldest = older;
			older = newest;
			newest = address;
			at += hot->sizes[at];
		} else if (unlikely(address == UNKNOWN_ADDRESS)) {
			break;
		}

		if (timestamps && bytes[at] == ETM4_HEADER_TIMESTAMP) {
			size = hot->sizes[at];
			if (unlikely(!size))
				break;
			state->ticks = apply_timestamp(bytes + at + 1, size - 1, state->ticks);
			*stamp++ = (struct stamp){ state->ticks, out->packets.nr,
						   log - out->log.items };
			at += size;
		}
	}

	hot->done = at;
	hot->spent = spent;
	state->address = address;
	state->history[0] = newest;
	state->history[1] = older;
	state->history[2] = oldest;
	out->log.nr = log - out->log.items;
	out->stamps.nr = stamp - out->stamps.items;
	return outcome;
}

INLINE int decode(struct native *native, const struct code_key *key, struct native_input *input,
		  struct batch *out)
{
	size_t end = input->stop - NATIVE_FAST_MARGIN;
	uint32_t ending = native->config.return_stack ? ENDS_AT_CALLS : 0;
	enum outcome outcome = MORE_BYTES;
	struct hot hot = { .state = &native->state,
			   .cache = native->cache,
			   .tag = code_key__tag(key, ending),
			   .out = out };
	int err = 0;

	while (outcome == MORE_BYTES && input->done < end) {
		/* With the return stack, each atom can be a step. */
		if (array__reserve(&out->log,
				   (ending ? MAX_ATOMS : 1) * (WINDOW + MAX_TURN_SIZE)) ||
		    array__reserve(&out->stamps, WINDOW))
			return -ENOMEM;
		hot.bytes = input->bytes + input->done;
		hot.done = 0;
		hot.stop = min_u64(end - input->done, WINDOW);
		measure(hot.bytes, hot.stop + MAX_TURN_SIZE, hot.sizes);
		do {
			if (native->config.return_stack)
				outcome = run_window(&hot, native->config.timestamps, true);
			else if (native->config.timestamps)
				outcome = run_window(&hot, true, false);
			else
				outcome = run_window(&hot, false, false);
			if (outcome == NO_SLOT)
				err = step_cache__load_slot(
					hot.cache, key, hot.state->address,
					ending | packets_at(&hot, hot.done, hot.spent));
		} while (outcome == NO_SLOT && !err);
		input->done += hot.done;
	}
	return err ?: (int)hot.spent;
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,bmi2"))) static int decode_avx2(struct native *native,
								const struct code_key *key,
								struct native_input *input,
								struct batch *out)
{
	return decode(native, key, input, out);
}
#endif

int native__decode_fast(struct native *native, const struct code_key *key,
			struct native_input *input, struct batch *out)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		return decode_avx2(native, key, input, out);
#endif
	return decode(native, key, input, out);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * One turn of the loop takes up to four atom packets with one table lookup, and then the address
 * or timestamp that follows. The table is keyed by address, not linked, so after an indirect branch
 * the next lookup need not wait for the last. Packet sizes are worked out without branches, because
 * no predictor could guess them. native.c says the same things slowly.
 */
#include "cs-etm-decoder/native-fast.h"

#define TOP_BITS 0x80808080u

/* By the low four bits of an address header, and the top bit of the byte after it. */
#define FORM(header, more) (((header) & 0xf) << 1 | (more))
#define BOTH_FORMS(header, ...) [FORM(header, 0)] = __VA_ARGS__, [FORM(header, 1)] = __VA_ARGS__

static const struct address_form {
	uint64_t kept;	    /* the bits that come from the history */
	uint64_t high;	    /* the payload's bits that are in place already */
	uint32_t low, next; /* those of its first and second byte */
	uint64_t size;	    /* 0 for a packet that is left to the plain path */
} address_forms[32] = {
	BOTH_FORMS(0x90, { UINT64_MAX, 0, 0, 0, 1 }),
	BOTH_FORMS(0x91, { UINT64_MAX, 0, 0, 0, 1 }),
	BOTH_FORMS(0x92, { UINT64_MAX, 0, 0, 0, 1 }),
	[FORM(0x95, 0)] = { ~0x1ffull, 0, 0x7f, 0, 2 },
	[FORM(0x95, 1)] = { ~0x1ffffull, 0, 0x7f, 0xff00, 3 },
	BOTH_FORMS(0x9a, { ~0xffffffffull, 0xffff0000, 0x7f, 0x7f00, 5 }),
	BOTH_FORMS(0x9d, { 0, ~0xffffull, 0x7f, 0x7f00, 9 }),
};

/* The bits that the atom packets at the start of @word take: 0, 8, 16, 24 or 32. */
static inline unsigned int leading_atom_bits(uint32_t word)
{
	uint64_t others = ~(word & word << 1) & TOP_BITS;

	return __builtin_ctzll(others | BIT(39)) - 7;
}

/* Reads a timestamp of up to four bytes. Returns the packet's size, or 0 if it is longer. */
static inline unsigned int short_timestamp(const uint8_t *at, uint64_t *ticks)
{
	uint32_t word = load_le32(at + 1), ends = ~word & TOP_BITS;
	unsigned int size;

	if (unlikely(!ends))
		return 0;
	size = (__builtin_ctz(ends) + 1) / 8;
	word &= ends ^ (ends - 1);
	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	word = (word & 0x3fff) | (word & 0x3fff0000) >> 2;
	*ticks = (*ticks >> 7 * size << 7 * size) | word;
	return 1 + size;
}

static inline __attribute__((always_inline)) int decode(struct native *native,
							const struct code_key *key,
							struct native_input *input,
							struct batch *out)
{
	const uint8_t *at = input->bytes + input->done;
	const uint8_t *end = input->bytes + input->stop - NATIVE_FAST_MARGIN;
	struct native_state *state = &native->state;
	struct step_cache *cache = native->cache;
	uint64_t address = state->address, tag = code_key__tag(key, 0);
	uint64_t newest = state->history[0], older = state->history[1], oldest = state->history[2];
	struct log_entry *log = out->log.items + out->log.nr;
	uint32_t instructions = log__before(out, out->log.nr).instructions;
	uint32_t taken = log__before(out, out->log.nr).taken;
	const struct log_entry *addressed = state->walked ? NULL : log;
	int err = 0;

	while (at < end) {
		uint32_t word = load_le32(at);
		unsigned int bits = leading_atom_bits(word);
		uint32_t packets = word & (BIT(bits) - 1);
		const struct slot *slot;

		if (unlikely(!bits))
			break;
		slot = &cache->slots[slot__index(address, tag | packets, cache->shift)];
		if (unlikely(slot->address != address || slot->tag != (tag | packets))) {
			const struct slot *found;

			err = step_cache__slot(cache, key, address, packets, &found);
			if (err)
				break;
			slot = found;
		}
		if (unlikely(!slot->instructions))
			break;
		instructions += slot->instructions;
		taken += slot->taken;
		*log++ = (struct log_entry){ (void *)(cache->arena + slot->step), instructions,
					     taken };
		address = slot->next;
		at += bits / 8;

		if ((*at & 0xf0) == 0x90) {
			uint64_t payload = load_le64(at + 1);
			const struct address_form *form =
				&address_forms[FORM(*at, (payload >> 7) & 1)];
			uint64_t base = *at == 0x91 ? older : newest;

			if (unlikely(address != UNKNOWN_ADDRESS || !form->size))
				break;
			base = *at == 0x92 ? oldest : base;
			address = (base & form->kept) | (payload & form->high) |
				  (payload & form->low) << 2 | (payload & form->next) << 1;
			oldest = older;
			older = newest;
			newest = address;
			at += form->size;
			addressed = log;
		} else if (unlikely(address == UNKNOWN_ADDRESS)) {
			break;
		}

		if (*at == ETM4_HEADER_TIMESTAMP && native->config.timestamps) {
			unsigned int size = short_timestamp(at, &state->ticks);

			if (unlikely(!size))
				break;
			out->stamps.items[out->stamps.nr++] =
				(struct stamp){ state->ticks, out->packets.nr,
						log - out->log.items };
			at += size;
		}
	}

	state->address = address;
	state->awaits_target = address == UNKNOWN_ADDRESS;
	state->walked = addressed != log;
	state->history[0] = newest;
	state->history[1] = older;
	state->history[2] = oldest;
	out->log.nr = log - out->log.items;
	input->done = at - input->bytes;
	return err;
}

#ifdef __x86_64__
/* The same code, but its shifts and masks by a variable take one cycle. */
__attribute__((target("bmi,bmi2"))) static int decode_bmi2(struct native *native,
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
	size_t left = input->stop - input->done;

	if (array__reserve(&out->log, left) ||
	    (native->config.timestamps && array__reserve(&out->stamps, left / 2)))
		return -ENOMEM;
#ifdef __x86_64__
	if (__builtin_cpu_supports("bmi2"))
		return decode_bmi2(native, key, input, out);
#endif
	return decode(native, key, input, out);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/patches/excerpt.h"

#define TOP_BITS 0x8080808080808080ull
#define SKIM_MARGIN 32 /* bytes that one turn may read */
#define MAX_SKIMMED_BYTES 1024

/* The low bits of a slot in a memo. */
#define SEEN_ONCE 1ull
#define SEEN_TWICE 3ull

void excerpt_reader__init(struct excerpt_reader *reader, const struct etm4_config *config,
			  uint8_t lowest_level, const uint8_t *bytes, size_t size)
{
	memset(reader, 0, offsetof(struct excerpt_reader, atoms));
	reader->config = config;
	reader->lowest_level = lowest_level;
	reader->at = bytes + etm4__find_async(bytes, size);
	reader->end = bytes + size;
}

/* Returns whether there was an excerpt to end. */
static inline bool end_excerpt(struct excerpt_reader *reader, enum excerpt_ending ending,
			       uint64_t end, struct excerpt *excerpt)
{
	bool was_open = reader->open;

	*excerpt = (struct excerpt){ .start = reader->start,
				     .end = end,
				     .atoms = reader->atoms,
				     .nr_atoms = reader->nr_atoms,
				     .ending = ending,
				     .level = reader->start_level,
				     .enters = reader->enters };
	reader->context_ticks = reader->next_context_ticks;
	reader->open = false;
	reader->after_address = ending == ENDS_AT_ADDRESS;
	return was_open;
}

static inline uint64_t expand_address(struct excerpt_reader *reader, struct etm4_update value,
				      unsigned int index)
{
	uint64_t address = etm4_update__apply(value, reader->history[index]);

	reader->history[2] = reader->history[1];
	reader->history[1] = reader->history[0];
	reader->history[0] = address;
	return address;
}

static inline bool take_address(struct excerpt_reader *reader, uint64_t address,
				struct excerpt *excerpt)
{
	bool enters = !reader->after_address;
	bool ended = end_excerpt(reader, ENDS_AT_ADDRESS, address, excerpt);

	reader->start = address;
	reader->nr_atoms = 0;
	reader->enters = enters;
	reader->start_level = reader->level;
	reader->open = reader->wanted && address >> 63;
	return ended;
}

static inline bool take_atoms(struct excerpt_reader *reader, uint8_t header,
			      struct excerpt *excerpt)
{
	unsigned int shift = reader->nr_atoms % 64, nr;
	uint64_t *word = &reader->atoms[reader->nr_atoms / 64];
	uint32_t atoms;

	nr = etm4__atoms(header, &atoms);
	if (unlikely(reader->nr_atoms + nr > MAX_EXCERPT_ATOMS)) {
		end_excerpt(reader, ENDS_UNSEEN, 0, excerpt);
		reader->after_address = true;
		return true;
	}
	word[0] = (shift ? word[0] : 0) | (uint64_t)atoms << shift;
	word[1] = shift ? (uint64_t)atoms >> (64 - shift) : 0;
	reader->nr_atoms += nr;
	return false;
}

/* The address packets that nearly all branches have. */
static const struct address_form {
	uint32_t mask;	   /* of the bits that it gives */
	uint32_t in_place; /* and of those that its bytes hold where they belong */
	uint32_t shifted;  /* or one bit too low */
	uint8_t size, index;
} address_forms[256][2] = {
	/* By the header, and by the top bit of the next byte. */
	[0x90] = { { 0, 0, 0, 1, 0 }, { 0, 0, 0, 1, 0 } },
	[0x91] = { { 0, 0, 0, 1, 1 }, { 0, 0, 0, 1, 1 } },
	[0x92] = { { 0, 0, 0, 1, 2 }, { 0, 0, 0, 1, 2 } },
	[0x95] = { { 0x1ff, 0, 0, 2, 0 }, { 0x1ffff, 0, 0xff00, 3, 0 } },
	[0x9a] = { { ~0u, 0xffff0000, 0x7f00, 5, 0 }, { ~0u, 0xffff0000, 0x7f00, 5, 0 } },
};

/* Passes atoms and timestamps, and mixes the atoms into @key. Stops at @limit or soon after. */
static inline const uint8_t *skim_atoms(const uint8_t *at, const uint8_t *limit, uint64_t *key)
{
	while (at < limit) {
		uint64_t bytes = load_le64(at);
		unsigned int bits =
			__builtin_ctzll((~(bytes & bytes << 1) & TOP_BITS) | BIT(63)) - 7;

		*key = hash_pair(*key ^ *key >> 29, bytes & (BIT(bits) - 1));
		at += bits / 8;
		if (likely(*at < ETM4_FIRST_ATOM_HEADER && *at != ETM4_HEADER_TIMESTAMP))
			break;
		if (*at != ETM4_HEADER_TIMESTAMP)
			continue;
		bytes = ~load_le64(at + 1) & TOP_BITS;
		at += bytes ? 2 + __builtin_ctzll(bytes) / 8 : 10;
	}
	return at;
}

/*
 * The fast path, from just after an address. Passes whole excerpts that the memo knows or that are not
 * wanted, and stops before any other, for the plain path to read.
 */
static void skim(struct excerpt_reader *reader)
{
	uint64_t history[] = { reader->history[0], reader->history[1], reader->history[2] };
	const uint8_t *start = reader->at, *end = reader->end - SKIM_MARGIN;
	bool wanted = reader->wanted;

	for (;;) {
		uint64_t key = history[0] | reader->level, address, *slot;
		const uint8_t *at = skim_atoms(
			start,
			wanted && end - start > MAX_SKIMMED_BYTES ? start + MAX_SKIMMED_BYTES : end,
			&key);
		const struct address_form *form = &address_forms[at[0]][at[1] >> 7];
		uint32_t raw = load_le32(at + 1);

		if (unlikely(!form->size || at >= end)) {
			start = wanted ? start : at;
			break;
		}
		address = (history[form->index] & ~(uint64_t)form->mask) | (raw & form->in_place) |
			  (raw & form->shifted) << 1 | ((raw & 0x7f) << 2 & form->mask);
		key = hash_pair(key ^ key >> 29, address) | SEEN_TWICE;
		slot = &reader->memo->slots[key >> (64 - EXCERPT_MEMO_BITS)];
		if (wanted && unlikely(*slot != key)) {
			*slot = (*slot | SEEN_TWICE) == key ? key : (key & ~SEEN_TWICE) | SEEN_ONCE;
			break;
		}
		history[2] = history[1];
		history[1] = history[0];
		history[0] = address;
		start = at + form->size;
	}
	if (start == reader->at)
		return;
	memcpy(reader->history, history, sizeof(history));
	reader->at = start;
	reader->start = history[0];
	reader->enters = false;
	reader->start_level = reader->level;
	reader->open = wanted && history[0] >> 63;
}

static inline bool may_skim(const struct excerpt_reader *reader)
{
	return reader->memo && reader->in_sync && reader->after_address && !reader->enters &&
	       reader->end - reader->at > SKIM_MARGIN &&
	       (!reader->wanted ||
		(reader->open && !reader->nr_atoms && reader->start_level == reader->level &&
		 reader->start == reader->history[0]));
}

static bool lose_sync(struct excerpt_reader *reader, struct excerpt *excerpt)
{
	reader->in_sync = reader->wanted = false;
	reader->at += etm4__find_async(reader->at, reader->end - reader->at);
	return end_excerpt(reader, ENDS_UNSEEN, 0, excerpt);
}

static bool take_packet(struct excerpt_reader *reader, const struct etm4_packet *packet,
			struct excerpt *excerpt)
{
	uint64_t address;
	bool ended = false;

	if (packet->has_context) {
		reader->level = packet->level;
		reader->wanted = packet->level >= reader->lowest_level && !packet->aarch32;
	}
	switch (packet->type) {
	case ETM4_ADDRESS:
		address = expand_address(reader, packet->value, packet->history_index);
		ended = take_address(reader, address, excerpt);
		break;
	case ETM4_EXCEPTION:
		address = expand_address(reader, packet->value, packet->history_index);
		ended = end_excerpt(reader, packet->at_target ? ENDS_AT_ADDRESS : ENDS_IN_EXCEPTION,
				    address, excerpt);
		reader->after_address = false;
		break;
	case ETM4_CONTEXT:
		/* The context may follow the address to which an exception led. */
		if (reader->after_address && reader->enters && !reader->nr_atoms) {
			reader->open = reader->wanted && reader->start >> 63;
			reader->start_level = reader->level;
		}
		break;
	case ETM4_TIMESTAMP:
		reader->ticks = etm4_update__apply(packet->value, reader->ticks_base);
		reader->ticks_base = reader->ticks;
		break;
	case ETM4_TRACE_ON:
	case ETM4_SOURCE_ADDRESS:
	case ETM4_TRANSACTION_FAILURE:
		if (packet->has_address)
			expand_address(reader, packet->value, packet->history_index);
		return end_excerpt(reader, ENDS_UNSEEN, 0, excerpt);
	default:
		break;
	}
	if (packet->has_context)
		reader->next_context_ticks = reader->ticks;
	return ended;
}

static bool read_packet(struct excerpt_reader *reader, struct excerpt *excerpt)
{
	struct etm4_packet packet;
	size_t size = etm4__parse(reader->config, reader->at, reader->end - reader->at, &packet);

	if (!size || packet.type == ETM4_BAD || packet.type == ETM4_RESET ||
	    packet.type == ETM4_OVERFLOW || packet.type == ETM4_DISCARD) {
		reader->at++;
		return lose_sync(reader, excerpt);
	}
	reader->at += size;
	if (packet.type == ETM4_TRACE_INFO) {
		memset(reader->history, 0, sizeof(reader->history));
		reader->ticks_base = 0;
		reader->in_sync = true;
	}
	return reader->in_sync && take_packet(reader, &packet, excerpt);
}

bool excerpt_reader__next(struct excerpt_reader *reader, struct excerpt *excerpt)
{
	if (may_skim(reader))
		skim(reader);
	while (reader->at < reader->end) {
		uint8_t header = *reader->at;

		if (header < ETM4_FIRST_ATOM_HEADER) {
			if (read_packet(reader, excerpt))
				return true;
			if (!reader->wanted && may_skim(reader))
				skim(reader);
			continue;
		}
		reader->at++;
		if (reader->open && take_atoms(reader, header, excerpt))
			return true;
	}
	return end_excerpt(reader, ENDS_UNSEEN, 0, excerpt);
}

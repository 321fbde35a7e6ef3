// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/patches/excerpt.h"

#define HEADER_EXACT_MATCH 0x90
#define HEADER_SHORT_ADDRESS 0x95
#define HEADER_ADDRESS_32 0x9a
#define LONGEST_COMMON_ADDRESS 5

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

/* The forms that nearly all addresses take, read without etm4__parse(). False for any other. */
static inline bool read_common_address(struct excerpt_reader *reader, uint64_t *address)
{
	const uint8_t *at = reader->at;
	struct etm4_update value = {};
	unsigned int index = 0, size = 1;

	if (at[0] == HEADER_SHORT_ADDRESS) {
		bool longer = at[1] & 0x80;

		value.mask = longer ? 0x1ffff : 0x1ff;
		value.bits = ((at[1] & 0x7f) << 2 | at[2] << 9) & value.mask;
		size = 2 + longer;
	} else if (at[0] == HEADER_ADDRESS_32) {
		uint32_t raw = load_le32(at + 1);

		value.mask = UINT32_MAX;
		value.bits = (raw & 0x7f) << 2 | (raw & 0x7f00) << 1 | (raw & 0xffff0000);
		size = 5;
	} else if (at[0] >= HEADER_EXACT_MATCH && at[0] <= HEADER_EXACT_MATCH + 2) {
		index = at[0] - HEADER_EXACT_MATCH;
	} else {
		return false;
	}
	reader->at += size;
	*address = expand_address(reader, value, index);
	return true;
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

	if (packet->has_context)
		reader->wanted = packet->level >= reader->lowest_level && !packet->aarch32;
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
		/* After an exception, the context may follow the address. */
		if (!reader->open && reader->after_address && reader->wanted &&
		    reader->start >> 63 && !reader->nr_atoms)
			reader->open = true;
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
	while (reader->at < reader->end) {
		uint8_t header = *reader->at;
		uint64_t address;

		if (header >= ETM4_FIRST_ATOM_HEADER) {
			reader->at++;
			if (!reader->open)
				reader->start = 0;
			else if (take_atoms(reader, header, excerpt))
				return true;
		} else if (reader->in_sync && reader->end - reader->at >= LONGEST_COMMON_ADDRESS &&
			   read_common_address(reader, &address)) {
			if (take_address(reader, address, excerpt))
				return true;
		} else if (read_packet(reader, excerpt)) {
			return true;
		}
	}
	return end_excerpt(reader, ENDS_UNSEEN, 0, excerpt);
}

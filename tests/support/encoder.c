// SPDX-License-Identifier: GPL-2.0
#include "tests/support/encoder.h"

#include "tests/support/require.h"

/* The headers of one kind of packet that carries an address, for each form. T32 adds 1. */
static const uint8_t targets[] = { [FORM_EXACT] = 0x90, 0x95, 0x9a, 0x9d };
static const uint8_t targets_with_context[] = { [FORM_LONG32] = 0x82, 0x85 };
static const uint8_t sources[] = { [FORM_EXACT] = 0xb0, 0xb4, 0xb6, 0xb8 };
static const uint8_t q_elements[] = { [FORM_EXACT] = 0xa0, 0xa5, 0xaa, 0 };

static const struct {
	const char *atoms;
	uint8_t header;
} atom_patterns[] = {
	{ "NEEEE", 0xf5 }, { "NNNNN", 0xd5 }, { "NENEN", 0xd6 }, { "ENENE", 0xd7 },
	{ "NEEE", 0xdc },  { "NNNN", 0xdd },  { "NENE", 0xde },	 { "ENEN", 0xdf },
};

void encoder__byte(struct encoder *encoder, uint8_t byte)
{
	REQUIRE(!array__push(&encoder->bytes, byte));
}

static void put_le(struct encoder *encoder, uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		encoder__byte(encoder, value >> 8 * i);
}

void encoder__number(struct encoder *encoder, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		encoder__byte(encoder, number | 0x80);
	encoder__byte(encoder, number);
}

void encoder__async(struct encoder *encoder)
{
	put_le(encoder, 0, 8);
	put_le(encoder, 0x80000000, 4);
}

void encoder__info(struct encoder *encoder, uint32_t threshold)
{
	put_le(encoder, threshold ? 0x010901 : 0x000101, 3);
	if (threshold)
		encoder__number(encoder, threshold);
	*encoder = (struct encoder){ .bytes = encoder->bytes, .threshold = threshold };
}

/* Returns how many atoms the packet took. */
static size_t put_atom_packet(struct encoder *encoder, const char *atoms)
{
	static const uint8_t free_form[] = { [1] = 0xf6, 0xd8, 0xf8 };
	size_t left = strlen(atoms), run = min_u64(strspn(atoms, "E"), min_u64(left - 1, 23));
	uint8_t bits = 0;

	if (run >= 3) {
		encoder__byte(encoder, (atoms[run] == 'E' ? 0xc0 : 0xe0) + run - 3);
		return run + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(atom_patterns); i++) {
		size_t count = strlen(atom_patterns[i].atoms);

		if (!strncmp(atoms, atom_patterns[i].atoms, count)) {
			encoder__byte(encoder, atom_patterns[i].header);
			return count;
		}
	}
	left = min_u64(left, 3);
	for (size_t i = 0; i < left; i++)
		bits |= (atoms[i] == 'E') << i;
	encoder__byte(encoder, free_form[left] | bits);
	return left;
}

void encoder__atoms(struct encoder *encoder, const char *atoms)
{
	REQUIRE(!atoms[strspn(atoms, "EN")]);
	while (*atoms)
		atoms += put_atom_packet(encoder, atoms);
}

static int history_index(const struct encoder *encoder, uint64_t address)
{
	for (int i = 0; i < 3; i++)
		if (encoder->history[i] == address)
			return i;
	return -1;
}

/* The bits that differ from the last address, counted from an instruction's alignment. */
static uint64_t changed_bits(const struct encoder *encoder, uint64_t address)
{
	return (address ^ encoder->history[0]) >> (address & T32_BIT ? 1 : 2);
}

static enum address_form shortest_inexact_form(const struct encoder *encoder, uint64_t address)
{
	if (changed_bits(encoder, address) < BIT(15))
		return FORM_SHORT;
	return (address ^ encoder->history[0]) >> 32 ? FORM_LONG64 : FORM_LONG32;
}

void encoder__forget_address(struct encoder *encoder)
{
	memmove(encoder->history + 1, encoder->history, 2 * sizeof(*encoder->history));
	encoder->history[0] = 0;
}

static void put_address(struct encoder *encoder, const uint8_t *headers, uint64_t address,
			enum address_form form)
{
	bool t32 = address & T32_BIT;
	uint64_t low = address >> (t32 ? 1 : 2);

	if (form == FORM_SHORTEST && history_index(encoder, address) >= 0)
		form = FORM_EXACT;
	if (form != FORM_EXACT)
		form = max_u64(form, shortest_inexact_form(encoder, address));
	REQUIRE(headers[form] && (form != FORM_EXACT || history_index(encoder, address) >= 0));
	encoder__byte(encoder,
		      headers[form] + (form == FORM_EXACT ? history_index(encoder, address) : t32));
	if (form == FORM_SHORT && changed_bits(encoder, address) < BIT(7)) {
		encoder__byte(encoder, low & 0x7f);
	} else if (form != FORM_EXACT) {
		encoder__byte(encoder, (low & 0x7f) | (form == FORM_SHORT ? 0x80 : 0));
		encoder__byte(encoder, (low >> 7) & (form == FORM_SHORT || t32 ? 0xff : 0x7f));
	}
	if (form >= FORM_LONG32)
		put_le(encoder, address >> 16, form == FORM_LONG32 ? 2 : 6);
	encoder__forget_address(encoder);
	encoder->history[0] = address;
}

static void put_context(struct encoder *encoder, const struct traced_context *context)
{
	encoder__byte(encoder, context->level | (context->aarch32 ? 0x20 : 0x30) |
				       (context->vmid ? 0x40 : 0) |
				       (context->context_id ? 0x80 : 0));
	if (context->vmid)
		put_le(encoder, context->vmid, 4);
	if (context->context_id)
		put_le(encoder, context->context_id, 4);
}

void encoder__address(struct encoder *encoder, uint64_t address, enum address_form form,
		      const struct traced_context *context)
{
	if (!context) {
		put_address(encoder, targets, address, form);
		return;
	}
	/* A 32-bit address is read in the context before it, which may be AArch32 or none. */
	put_address(encoder, targets_with_context, address,
		    address >> 32 ? FORM_LONG64 : max_u64(form, FORM_LONG32));
	put_context(encoder, context);
}

void encoder__source_address(struct encoder *encoder, uint64_t address, enum address_form form)
{
	put_address(encoder, sources, address, form);
}

void encoder__q(struct encoder *encoder, uint32_t count, uint64_t address, enum address_form form)
{
	put_address(encoder, q_elements, address, form);
	encoder__number(encoder, count);
}

void encoder__context(struct encoder *encoder, const struct traced_context *context)
{
	encoder__byte(encoder, 0x81);
	put_context(encoder, context);
}

void encoder__exception(struct encoder *encoder, uint8_t number, bool at_target)
{
	encoder__byte(encoder, 0x06);
	encoder__byte(encoder, number << 1 | (at_target ? 0x40 : 0x01));
}

void encoder__timestamp(struct encoder *encoder, uint64_t ticks, uint32_t cycles)
{
	uint64_t changed = ticks ^ encoder->ticks;
	int i = 0;

	encoder__byte(encoder, cycles ? 0x03 : 0x02);
	for (; i < 8 && changed >> 7 * (i + 1); i++)
		encoder__byte(encoder, 0x80 | ticks >> 7 * i);
	encoder__byte(encoder, i == 8 ? ticks >> 56 : (ticks >> 7 * i) & 0x7f);
	if (cycles)
		encoder__number(encoder, cycles);
	encoder->ticks = ticks;
}

void encoder__cycles(struct encoder *encoder, uint32_t cycles)
{
	uint32_t above = cycles - encoder->threshold;

	REQUIRE(cycles >= encoder->threshold);
	if (above < 4) {
		encoder__byte(encoder, 0x10 | above);
	} else if (above < 16) {
		put_le(encoder, 0x0c | above << 8, 2);
	} else {
		encoder__byte(encoder, 0x0e);
		encoder__number(encoder, above);
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bytes that the fast path works on. The start of each turn would have to wait for the size of
 * the last, so shapes are worked out beforehand, for every byte as if a turn started there.
 */
#ifndef CS_ETM_DECODER_NATIVE_WINDOW_H
#define CS_ETM_DECODER_NATIVE_WINDOW_H

#include "cs-etm-decoder/native/shapes.h"

#define WINDOW 1024 /* bytes measured at once; an exception throws the rest away */
#define MEASURED (WINDOW + 2 * LANES)

/* The loop is compiled for each kind. */
struct kind {
	bool aarch32, return_stack;
	bool wide; /* it may use what is WIDE_CODE */
};

struct window {
	uint8_t before[LANES]; /* words are read by where they end */
	uint8_t bytes[MEASURED + LANES];
	uint8_t shapes[MEASURED];
};

/*
 * Copies @size bytes, of which no turn is to start at @stop or later. Measuring @timestamps pays
 * only where there are many.
 */
INLINE void window__fill(struct window *window, const uint8_t *bytes, size_t size, size_t stop,
			 bool timestamps, struct kind kind)
{
	uint8_t addresses[MEASURED];

	if (size <= stop + 2 * LANES) {
		memset(window->bytes + size, 0, stop + 2 * LANES + 1 - size);
		bytes = memcpy(window->bytes, bytes, size);
	}
	for (size_t i = 0; i < stop + LANES; i += LANES) {
		if (kind.wide)
			look_up_addresses(bytes + i, addresses + i, kind.aarch32);
		else
			measure_addresses(bytes + i, addresses + i, kind.aarch32);
		LANES_AT(window->bytes + i) = LANES_AT(bytes + i);
	}
	for (size_t i = 0; timestamps && i < stop + STEP_PACKETS; i += LANES)
		measure_timestamps(bytes + i, addresses + i);
	for (size_t i = 0; i < stop; i += LANES) {
		unsigned_lanes shapes = {};

		/* From the last packet to the first. No atom has the shape of an address. */
#pragma GCC unroll 4
		for (size_t at = i + STEP_PACKETS; at > i; at--) {
			shapes |= (unsigned_lanes)LANES_AT(addresses + at);
			shapes = (shapes + ATOM_SHAPE) &
				 (unsigned_lanes)IS_ATOM(window->bytes + at - 1);
		}
		LANES_AT(window->shapes + i) = (lanes)shapes | LANES_AT(addresses + i);
	}
	LANES_AT(window->shapes + stop) = (lanes){};
}

INLINE uint64_t window__packets(const struct window *window, size_t at, size_t shape)
{
	return load_le64(window->before + LANES + at - TAG_PACKETS_SHIFT / 8) &
	       forms.packets[shape];
}

/* The address of the turn that ends at @end. */
INLINE uint64_t window__address(const struct window *window, size_t end, size_t shape,
				const uint64_t *newest, struct kind kind)
{
	uint64_t payload = load_le64(window->before + LANES + end - 8);
	uint64_t address = newest[forms.base[shape]] & forms.kept[shape];

	if (kind.wide && !kind.aarch32)
		return address + 4 * gather_bits(payload, forms.payload[shape]);
	payload >>= forms.payload_shift[shape];
	return address | (payload & forms.shifted[0][shape]) |
	       (payload << 1 & forms.shifted[1][shape]) | (payload << 2 & forms.shifted[2][shape]) |
	       (kind.aarch32 ? forms.t32[shape] : 0);
}

/* The low seven bits of each byte, side by side. */
INLINE uint32_t join_septets(uint32_t word)
{
	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	return (word & 0x3fff) | (word & 0x3fff0000) >> 2;
}

/* What the timestamp of the turn that ends at @end makes of @ticks. */
INLINE uint64_t window__timestamp(const struct window *window, size_t end, size_t shape,
				  uint64_t ticks, struct kind kind)
{
	uint64_t word = load_le64(window->before + LANES + end - 8), mask = forms.payload[shape];

	return (ticks & forms.kept[shape]) |
	       (kind.wide ? gather_bits(word, mask) :
			    join_septets((word & mask) >> forms.payload_shift[shape]));
}

/* A number with seven bits in each byte, and an eighth that says if another byte follows. */
struct number {
	uint32_t value;
	size_t size; /* over 4 if it is too long for @value */
};

INLINE struct number window__number(const struct window *window, size_t at)
{
	uint32_t word = load_le32(window->bytes + at), ends = ~word & 0x80808080;

	if (unlikely(!ends))
		return (struct number){ .size = 5 };
	return (struct number){ join_septets(word & (ends ^ (ends - 1))),
				(unsigned int)__builtin_ctz(ends) / 8 + 1 };
}

#endif

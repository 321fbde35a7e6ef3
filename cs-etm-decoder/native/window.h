/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the fast path parses. The start of each packet would have to wait for the size of the last,
 * so sizes are worked out beforehand, for every byte as if a packet started there, a vector at a
 * time. etm4.c says the same things slowly.
 */
#ifndef CS_ETM_DECODER_NATIVE_WINDOW_H
#define CS_ETM_DECODER_NATIVE_WINDOW_H

#include "cs-etm-decoder/etm4.h"
#include "cs-etm-decoder/step-cache.h"

#define INLINE static inline __attribute__((always_inline))

#define MAX_TURN_SIZE (STEP_PACKETS + 9 + 9)
#define WINDOW 1024 /* bytes measured at once; an exception throws the rest away */
#define LANES 32
#define MEASURED (WINDOW + 2 * LANES)

/* Cycle counts have two bytes from the first header on, a number after the long one, or one byte. */
#define FIRST_CYCLE_COUNT_HEADER 0x0c
#define LONG_CYCLE_COUNT_HEADER 0x0e
#define SHORT_CYCLE_COUNT_HEADER 0x10

typedef int8_t lanes __attribute__((vector_size(LANES), aligned(1), may_alias));

#define LANES_AT(bytes) (*(lanes *)(bytes))
#define IS_ATOM(bytes) ((LANES_AT(bytes) & -0x40) == -0x40)
#define IS_CONTINUED(bytes) (LANES_AT(bytes) < 0)
#define IS(header, bytes) (LANES_AT(bytes) == (int8_t)(header))

/* The loop is compiled for each kind. */
struct kind {
	bool aarch32, return_stack;
	bool times; /* there are timestamps or cycle counts */
};

/* A copy of some bytes, and for each the size of what would start there, or 0. */
struct window {
	uint8_t bytes[MEASURED];
	uint8_t atoms[MEASURED]; /* up to three packets of them */
	uint8_t addresses[MEASURED];
	uint8_t times[MEASURED]; /* but for a timestamp's cycle count */
};

/* A comparison gives -1 for true. */
INLINE void measure_addresses(const uint8_t *at, uint8_t *sizes, bool aarch32)
{
	lanes is_short = IS(0x95, at), is_long32 = IS(0x9a, at), is_long64 = IS(0x9d, at);

	if (aarch32) {
		is_short |= IS(0x96, at);
		is_long32 |= IS(0x9b, at);
		is_long64 |= IS(0x9e, at);
	}
	LANES_AT(sizes) = ((LANES_AT(at) < (int8_t)0x93) & (LANES_AT(at) > (int8_t)0x8f) & 1) |
			  (is_short & (2 - IS_CONTINUED(at + 1))) | (is_long32 & 5) |
			  (is_long64 & 9);
}

/* Long timestamps are left to the slow path. */
INLINE void measure_times(const uint8_t *at, uint8_t *sizes, const struct etm4_config *config)
{
	lanes more = IS_CONTINUED(at + 1), more2 = more & IS_CONTINUED(at + 2);
	lanes more3 = more2 & IS_CONTINUED(at + 3), more4 = more3 & IS_CONTINUED(at + 4);
	lanes number = 2 - more - more2 - more3, header = LANES_AT(at), found = {};

	if (config->timestamps)
		found = ((header & ~1) == ETM4_HEADER_TIMESTAMP) & ~more4 & number;
	if (config->cycle_counts)
		found |= (((header & ~0xf) == SHORT_CYCLE_COUNT_HEADER) & 1) |
			 (((header & ~1) == FIRST_CYCLE_COUNT_HEADER) & 2);
	if (config->cycle_counts && !config->commits_in_cycle_counts)
		found |= (header == LONG_CYCLE_COUNT_HEADER) & ~more3 & number;
	LANES_AT(sizes) = found;
}

/* Only an address may start at @stop or later. */
INLINE void measure(struct window *window, const uint8_t *bytes, size_t stop,
		    const struct etm4_config *config, struct kind kind)
{
	for (size_t i = 0; i < stop + MAX_TURN_SIZE; i += LANES) {
		const uint8_t *at = bytes + i;
		lanes one = IS_ATOM(at), two = one & IS_ATOM(at + 1);

		LANES_AT(window->bytes + i) = LANES_AT(at);
		LANES_AT(window->atoms + i) = -(one + two + (two & IS_ATOM(at + 2)));
		measure_addresses(at, window->addresses + i, kind.aarch32);
		if (kind.times)
			measure_times(at, window->times + i, config);
	}
	LANES_AT(window->atoms + stop) = LANES_AT(window->times + stop) = (lanes){};
}

/* How an address comes from the history and a packet's payload. */
struct address_form {
	uint64_t kept;		   /* the bits of the earlier address */
	uint64_t by_0, by_1, by_2; /* those of the payload, once it is shifted left by so many */
	uint64_t t32;
	ptrdiff_t earlier; /* its index from the newest */
} __attribute__((aligned(64)));

#define FORM(header, size) (((header) & 0xf) + 2 * (size))

static const struct address_form address_forms[] = {
	[FORM(0x90, 1)] = { UINT64_MAX, .earlier = 0 },
	[FORM(0x91, 1)] = { UINT64_MAX, .earlier = -1 },
	[FORM(0x92, 1)] = { UINT64_MAX, .earlier = -2 },
	[FORM(0x95, 2)] = { ~0x1ffull, 0, 0, 0x1fc, 0, 0 },
	[FORM(0x95, 3)] = { ~0x1ffffull, 0, 0x1fe00, 0x1fc, 0, 0 },
	[FORM(0x9a, 5)] = { ~0xffffffffull, 0xffff0000, 0xfe00, 0x1fc, 0, 0 },
	[FORM(0x9d, 9)] = { 0, ~0xffffull, 0xfe00, 0x1fc, 0, 0 },
	[FORM(0x96, 2)] = { ~0xffull, 0, 0xfe, 0, LOCATION_T32, 0 },
	[FORM(0x96, 3)] = { ~0xffffull, 0xff00, 0xfe, 0, LOCATION_T32, 0 },
	[FORM(0x9b, 5)] = { ~0xffffffffull, 0xffffff00, 0xfe, 0, LOCATION_T32, 0 },
	[FORM(0x9e, 9)] = { 0, ~0xffull, 0xfe, 0, LOCATION_T32, 0 },
};

INLINE uint64_t expand_address(const uint8_t *packet, size_t size, const uint64_t *newest,
			       bool aarch32)
{
	const struct address_form *form = &address_forms[packet[0] - 0x90ul + 2 * size];
	uint64_t payload = load_le64(packet + 1);

	return (newest[form->earlier] & form->kept) | (payload & form->by_0) |
	       (payload << 1 & form->by_1) | (payload << 2 & form->by_2) |
	       (aarch32 ? form->t32 : 0);
}

static const uint32_t low_bytes[] = { 0, 0xff, 0xffff, 0xffffff, 0xffffffff };

/* Of up to four bytes, with seven bits in each. */
INLINE uint32_t read_number(const uint8_t *payload, size_t size)
{
	uint32_t word = load_le32(payload) & low_bytes[size];

	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	return (word & 0x3fff) | (word & 0x3fff0000) >> 2;
}

/* The size of the timestamp or cycle count at @at, or 0. */
INLINE size_t time_size(const struct window *window, size_t at)
{
	size_t size = window->times[at];

	if (likely(window->bytes[at] != ETM4_HEADER_TIMESTAMP + 1) || !size)
		return size;
	for (size_t more = 0; more < 3; more++)
		if (window->bytes[at + size + more] < 0x80)
			return size + more + 1;
	return 0;
}

#endif

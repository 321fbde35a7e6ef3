/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the fast path parses. It goes by turns: up to three atom packets, and then any address or
 * timestamp. A turn's shape says where each lies, and is found a vector of bytes at a time. etm4.c
 * says the same things slowly.
 */
#ifndef CS_ETM_DECODER_NATIVE_SHAPES_H
#define CS_ETM_DECODER_NATIVE_SHAPES_H

#include "cs-etm-decoder/etm4.h"
#include "cs-etm-decoder/step-cache.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/*
 * A shape is one byte. From the low end it has the turn's size (4 bits), its number of atom packets
 * (2), and the base of its address (2), which is 0 if there is none. Any other bytes after the atoms
 * are then a timestamp. An exact match has size 1, and bases 1 to 3 for the newest address to the
 * oldest. Other addresses have base 1, or 2 in T32.
 */
#define SHAPE(atoms, base, address_size) \
	((atoms) * ATOM_SHAPE + (base) * BASE_SHAPE + (address_size))
#define ATOM_SHAPE 0x11 /* one more atom packet, and one more byte */
#define BASE_SHAPE 0x40
#define ATOMS_IN_SHAPE 0x30

#define LANES 32

typedef int8_t lanes __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef uint8_t unsigned_lanes __attribute__((vector_size(LANES), aligned(1), may_alias));

#define LANES_AT(bytes) (*(lanes *)(bytes))
#define IS_ATOM(bytes) ((LANES_AT(bytes) & -0x40) == -0x40)
#define IS(header, bytes) (LANES_AT(bytes) == (int8_t)(header))
/* A comparison gives -1 for true. */
#define IF(condition, value) ((unsigned_lanes)(condition) & (uint8_t)(value))

static inline size_t shape__size(size_t shape)
{
	return shape & 0xf;
}

static inline size_t shape__atoms(size_t shape)
{
	return (shape & ATOMS_IN_SHAPE) >> 4;
}

static inline bool shape__has_address(size_t shape)
{
	return shape >= BASE_SHAPE;
}

static inline bool shape__has_timestamp(size_t shape)
{
	return !shape__has_address(shape) && shape__size(shape) != shape__atoms(shape);
}

/* The shapes of turns that are only an address. */
INLINE void measure_addresses(const uint8_t *at, uint8_t *out, bool aarch32)
{
	unsigned_lanes longer = (unsigned_lanes)(LANES_AT(at + 1) < 0);
	unsigned_lanes shapes =
		IF(IS(0x90, at), SHAPE(0, 1, 1)) | IF(IS(0x91, at), SHAPE(0, 2, 1)) |
		IF(IS(0x92, at), SHAPE(0, 3, 1)) | IF(IS(0x9a, at), SHAPE(0, 1, 5)) |
		IF(IS(0x9d, at), SHAPE(0, 1, 9)) |
		((unsigned_lanes)IS(0x95, at) & (SHAPE(0, 1, 2) - longer));

	if (aarch32)
		shapes |= IF(IS(0x9b, at), SHAPE(0, 2, 5)) | IF(IS(0x9e, at), SHAPE(0, 2, 9)) |
			  ((unsigned_lanes)IS(0x96, at) & (SHAPE(0, 2, 2) - longer));
	LANES_AT(out) = (lanes)shapes;
}

#ifdef __x86_64__
#define WIDE_CODE __attribute__((target("avx2,bmi,bmi2")))

/* The bits of @word that @mask has, side by side. */
static inline WIDE_CODE uint64_t gather_bits(uint64_t word, uint64_t mask)
{
	return _pext_u64(word, mask);
}

/* As measure_addresses(). A header's low half indexes a table, and a set top bit gives 0. */
static inline WIDE_CODE void look_up_addresses(const uint8_t *at, uint8_t *out, bool aarch32)
{
	const __m128i table =
		_mm_setr_epi8(SHAPE(0, 1, 1), (char)SHAPE(0, 2, 1), (char)SHAPE(0, 3, 1), 0, 0,
			      SHAPE(0, 1, 2), (char)(aarch32 * SHAPE(0, 2, 2)), 0, 0, 0,
			      SHAPE(0, 1, 5), (char)(aarch32 * SHAPE(0, 2, 5)), 0, SHAPE(0, 1, 9),
			      (char)(aarch32 * SHAPE(0, 2, 9)), 0);
	__m256i index =
		_mm256_adds_epu8((__m256i)(LANES_AT(at) ^ (int8_t)0x90), _mm256_set1_epi8(0x70));
	lanes is_short = aarch32 ? IS(0x95, at) | IS(0x96, at) : IS(0x95, at);

	LANES_AT(out) = (lanes)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), index) -
			(is_short & (LANES_AT(at + 1) < 0));
}
#else
#define gather_bits(word, mask) (word)
#define look_up_addresses measure_addresses
#endif

/* Adds those that are only a timestamp, of up to four bytes and with no cycle count. */
INLINE void measure_timestamps(const uint8_t *at, uint8_t *out)
{
	lanes more = LANES_AT(at + 1) < 0, more2 = more & (LANES_AT(at + 2) < 0);
	lanes more3 = more2 & (LANES_AT(at + 3) < 0), more4 = more3 & (LANES_AT(at + 4) < 0);

	LANES_AT(out) |= IS(ETM4_HEADER_TIMESTAMP, at) & ~more4 & (2 - more - more2 - more3);
}

/* What to make of each shape. Its arrays are apart so that a shape indexes them unscaled. */
struct forms {
	uint64_t packets[256]; /* where a slot's tag has the atoms */
	ptrdiff_t base[256];   /* its index from the newest address */
	uint64_t kept[256];    /* the bits of that */
	/* Those of the payload, once it is shifted left by 0, 1 and 2. */
	uint64_t shifted[3][256];
	uint64_t payload[256];	    /* all three, as they lie in the turn's last word */
	uint8_t payload_shift[256]; /* the bits of that word before the payload */
	uint8_t t32[256];
};

#define PAYLOAD_SHIFT(size) ((size) < 2 ? 0 : 8 * (9 - (size)))
#define FORM_WITH(atoms, shape, size, base_, kept_, by_0, by_1, by_2, t32_)                    \
	.packets[shape] = (BIT(8 * (atoms)) - 1) << TAG_PACKETS_SHIFT, .base[shape] = (base_), \
	.kept[shape] = (kept_), .shifted[0][shape] = (by_0), .shifted[1][shape] = (by_1),      \
	.shifted[2][shape] = (by_2), .payload_shift[shape] = PAYLOAD_SHIFT(size),              \
	.t32[shape] = (t32_),                                                                  \
	.payload[shape] = ((uint64_t)(by_0) | (by_1) >> 1 | (by_2) >> 2) << PAYLOAD_SHIFT(size)
#define FORM(base, size, ...)                                          \
	FORM_WITH(0, SHAPE(0, base, size), size, __VA_ARGS__),         \
		FORM_WITH(1, SHAPE(1, base, size), size, __VA_ARGS__), \
		FORM_WITH(2, SHAPE(2, base, size), size, __VA_ARGS__), \
		FORM_WITH(3, SHAPE(3, base, size), size, __VA_ARGS__)

/* The base and size; then @base, @kept, the three of @shifted, and @t32. */
static const struct forms forms = {
	FORM(0, 0, 0, 0, 0, 0, 0, 0),
	/* Timestamps: */
	FORM(0, 2, 0, -BIT(7), 0x7f, 0, 0, 0),
	FORM(0, 3, 0, -BIT(14), 0x7f7f, 0, 0, 0),
	FORM(0, 4, 0, -BIT(21), 0x7f7f7f, 0, 0, 0),
	FORM(0, 5, 0, -BIT(28), 0x7f7f7f7f, 0, 0, 0),
	/* Exact matches: */
	FORM(1, 1, 0, UINT64_MAX, 0, 0, 0, 0),
	FORM(2, 1, -1, UINT64_MAX, 0, 0, 0, 0),
	FORM(3, 1, -2, UINT64_MAX, 0, 0, 0, 0),
	/* A64 and A32: */
	FORM(1, 2, 0, ~0x1ffull, 0, 0, 0x1fc, 0),
	FORM(1, 3, 0, ~0x1ffffull, 0, 0x1fe00, 0x1fc, 0),
	FORM(1, 5, 0, ~0xffffffffull, 0xffff0000, 0xfe00, 0x1fc, 0),
	FORM(1, 9, 0, 0, ~0xffffull, 0xfe00, 0x1fc, 0),
	/* T32: */
	FORM(2, 2, 0, ~0xffull, 0, 0xfe, 0, LOCATION_T32),
	FORM(2, 3, 0, ~0xffffull, 0xff00, 0xfe, 0, LOCATION_T32),
	FORM(2, 5, 0, ~0xffffffffull, 0xffffff00, 0xfe, 0, LOCATION_T32),
	FORM(2, 9, 0, 0, ~0xffull, 0xfe, 0, LOCATION_T32),
};

#endif

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/frames-vector.h"

#if defined(__x86_64__) || (defined(__aarch64__) && !defined(__AARCH64EB__))

typedef uint8_t vector __attribute__((vector_size(FRAME_SIZE)));

#ifdef __x86_64__
#include <tmmintrin.h>

#define VECTOR_CODE __attribute__((target("ssse3")))
#define MASK_BITS_PER_BYTE 1
#define EVEN_BYTES 0x5555ull

bool frames__have_vectors(void)
{
	return __builtin_cpu_supports("ssse3");
}

static inline VECTOR_CODE vector shuffle(vector bytes, vector from)
{
	return (vector)_mm_shuffle_epi8((__m128i)bytes, (__m128i)from);
}

/* A mask with the low bit of each byte. */
static inline VECTOR_CODE uint64_t low_bits(vector bytes)
{
	return _mm_movemask_epi8(_mm_slli_epi16((__m128i)bytes, 7));
}
#else
#include <arm_neon.h>

#define VECTOR_CODE
#define MASK_BITS_PER_BYTE 4
#define EVEN_BYTES 0x0101010101010101ull

bool frames__have_vectors(void)
{
	return true;
}

static inline vector shuffle(vector bytes, vector from)
{
	return (vector)vqtbl1q_u8((uint8x16_t)bytes, (uint8x16_t)from);
}

/* Only the even bytes are asked about, so narrowing keeps all that is needed. */
static inline uint64_t low_bits(vector bytes)
{
	return vget_lane_u64(vreinterpret_u64_u8(vmovn_u16((uint16x8_t)bytes)), 0);
}
#endif

#define SPREAD_BIT(n, bit) ((n) >> (bit)) & 1, 0
#define SPREAD(n)                                                                 \
	{ SPREAD_BIT(n, 0), SPREAD_BIT(n, 1), SPREAD_BIT(n, 2), SPREAD_BIT(n, 3), \
	  SPREAD_BIT(n, 4), SPREAD_BIT(n, 5), SPREAD_BIT(n, 6), SPREAD_BIT(n, 7) }
#define SPREAD_4(n) SPREAD(n), SPREAD((n) + 1), SPREAD((n) + 2), SPREAD((n) + 3)
#define SPREAD_16(n) SPREAD_4(n), SPREAD_4((n) + 4), SPREAD_4((n) + 8), SPREAD_4((n) + 12)
#define SPREAD_64(n) SPREAD_16(n), SPREAD_16((n) + 16), SPREAD_16((n) + 32), SPREAD_16((n) + 48)

/* By a frame's last byte, bit 0 of its even bytes. */
static const vector kept_bits[] = { SPREAD_64(0), SPREAD_64(64), SPREAD_64(128), SPREAD_64(192) };

static inline VECTOR_CODE void store(uint8_t *out, vector bytes)
{
	memcpy(out, &bytes, sizeof(bytes));
}

VECTOR_CODE const uint8_t *frames__split_vectors(struct deframer *deframer, const uint8_t *at,
						 const uint8_t *end)
{
	const vector index = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	byte_array *stream = &deframer->streams[deframer->id];
	uint8_t *out = stream->items + stream->nr;

#pragma GCC unroll 4
	for (; at < end; at += FRAME_SIZE) {
		unsigned int place, before;
		byte_array *next;
		vector frame;
		uint64_t ids;

		memcpy(&frame, at, sizeof(frame));
		ids = low_bits(frame) & EVEN_BYTES;
		frame |= kept_bits[at[FRAME_SIZE - 1]];
		if (likely(!ids)) {
			store(out, frame);
			out += FRAME_SIZE - 1;
			continue;
		}

		place = __builtin_ctzll(ids) / MASK_BITS_PER_BYTE;
		next = &deframer->streams[at[place] >> 1];
		if ((ids & (ids - 1)) || at[place] >> 1 > LAST_TRACE_ID)
			break;
		/* Close the hole that the ID leaves, and give each stream its side of it. */
		frame = shuffle(frame, index - (vector)(index >= (uint8_t)place));
		store(out, frame);
		if (next == stream) {
			out += FRAME_SIZE - 2;
			continue;
		}
		if (next->room - next->nr < (size_t)(end - at) + FRAME_SIZE)
			break;
		before = min_u64(place + ((at[FRAME_SIZE - 1] >> place / 2) & 1), FRAME_SIZE - 2);
		stream->nr = out + before - stream->items;
		stream = next;
		out = stream->items + stream->nr;
		store(out, shuffle(frame, index + (uint8_t)before));
		out += FRAME_SIZE - 2 - before;
	}
	stream->nr = out - stream->items;
	deframer->id = stream - deframer->streams;
	return at;
}

#else

bool frames__have_vectors(void)
{
	return false;
}

const uint8_t *frames__split_vectors(struct deframer *deframer __attribute__((unused)),
				     const uint8_t *at, const uint8_t *end __attribute__((unused)))
{
	return at;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Writes numbers where there are millions, and printf() would take most of the time. */
#ifndef CS_ETM_TOOL_DECIMAL_H
#define CS_ETM_TOOL_DECIMAL_H

#include "cs-etm-base/base.h"

#define DECIMAL_ROOM 20	       /* bytes that may be written, whatever the number */
#define DECIMAL_WORD 100000000 /* the first number whose digits do not fit a word */

/* A digit in each byte, the first lowest. Each division splits all the groups at once. */
static inline uint64_t decimal_digits(uint32_t number)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = fours * (BIT(20) / 100 + 1) >> 20 & 0x0000007f0000007f;
	uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = pairs * (BIT(10) / 10 + 1) >> 10 & 0x000f000f000f000f;

	return tens | (pairs - 10 * tens) << 8;
}

static inline char *put_digits(char *at, uint64_t digits, unsigned int left_out)
{
	uint64_t text = htole64((digits | 0x3030303030303030) >> 8 * left_out);

	memcpy(at, &text, sizeof(text));
	return at + sizeof(text) - left_out;
}

static inline char *put_short_decimal(char *at, uint32_t number)
{
	uint64_t digits = decimal_digits(number);

	/* The last digit stays, even if it is a zero. */
	return put_digits(at, digits, __builtin_ctzll(digits | BIT(56)) / 8);
}

/* Returns where the number ends. */
static inline char *put_decimal(char *at, uint64_t number)
{
	uint64_t high = number / DECIMAL_WORD;

	if (!high)
		return put_short_decimal(at, number);
	if (likely(high < DECIMAL_WORD)) {
		at = put_short_decimal(at, high);
	} else {
		at = put_short_decimal(at, high / DECIMAL_WORD);
		at = put_digits(at, decimal_digits(high % DECIMAL_WORD), 0);
	}
	return put_digits(at, decimal_digits(number % DECIMAL_WORD), 0);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as messages show them. */
#ifndef CS_ETM_BASE_NUMBER_TEXT_H
#define CS_ETM_BASE_NUMBER_TEXT_H

#include <inttypes.h>
#include <stdio.h>

struct number_text {
	char text[32];
};

/* 1234567 as "1,234,567". For use as an argument: with_commas(n).text. */
static inline struct number_text with_commas(uint64_t number)
{
	struct number_text result = {};
	char digits[24], *out = result.text;
	int nr = snprintf(digits, sizeof(digits), "%" PRIu64, number);

	for (int i = 0; i < nr; i++) {
		if (i && (nr - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	return result;
}

#endif

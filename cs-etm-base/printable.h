/* SPDX-License-Identifier: GPL-2.0 */
/* Names come from recordings, and must stay one line of text that does nothing to a terminal. */
#ifndef CS_ETM_BASE_PRINTABLE_H
#define CS_ETM_BASE_PRINTABLE_H

#include <stdio.h>

#include "cs-etm-base/base.h"

/* The bytes of the UTF-8 character that @text starts with, and its @code; 0 if they are not one. */
static inline size_t utf8_decode(const char *text, uint32_t *code)
{
	static const uint32_t lowest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t size = bytes[0] < 0xe0 ? 2 : 3 + (bytes[0] >= 0xf0);

	*code = bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return bytes[0] < 0x80;
	*code &= 0x7f >> size;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	/* Long forms, surrogates and what is past Unicode are no characters. */
	if (*code < lowest[size] || (*code >= 0xd800 && *code <= 0xdfff) || *code > 0x10ffff)
		return 0;
	return size;
}

/* The C0 and C1 controls, the line and paragraph separators, and those that reorder text. */
static inline bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Prints @text, with \xNN for the bytes of controls and of no character. Returns the columns. */
static inline int print_printable(FILE *out, const char *text)
{
	int columns = 0;

	while (*text) {
		uint32_t code;
		size_t size = utf8_decode(text, &code);

		if (size && !is_control(code)) {
			fwrite(text, 1, size, out);
			text += size;
			columns++;
		} else {
			fprintf(out, "\\x%02x", (uint8_t)*text++);
			columns += 4;
		}
	}
	return columns;
}

#endif

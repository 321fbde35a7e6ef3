// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/printable.h"

#include <stdio.h>

#include "cs-etm-base/base.h"

size_t utf8_size(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;
	uint8_t lead = bytes[0];
	/* The second byte's range rules out long forms, surrogates and what is past Unicode. */
	uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (lead < 0xc2 || lead > 0xf4)
		return lead < 0x80;
	for (size_t i = 1; i < size; i++, low = 0x80, high = 0xbf)
		if (bytes[i] < low || bytes[i] > high)
			return 0;
	return size;
}

/* The C0 and C1 controls, and Unicode's line and paragraph separators. */
static bool is_control(const uint8_t *bytes)
{
	return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0) ||
	       (bytes[0] == 0xe2 && bytes[1] == 0x80 && (bytes[2] & 0xfe) == 0xa8);
}

char *printable(const char *text)
{
	char *copy = malloc(4 * strlen(text) + 1), *end = copy;

	if (!copy)
		return NULL;
	while (*text) {
		size_t size = utf8_size(text);

		if (size && !is_control((const uint8_t *)text)) {
			end = mempcpy(end, text, size);
			text += size;
		} else {
			end += sprintf(end, "\\x%02x", (uint8_t)*text++);
		}
	}
	*end = '\0';
	return realloc(copy, end + 1 - copy) ?: copy;
}

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_FIELD_H
#define CS_ETM_TOOL_FIELD_H

#include <stdio.h>

#include "cs-etm-base/base.h"
#include "cs-etm-tool/printable.h"

/* Writes @text as printable() words it, with the format's @separators as \xNN too. */
static inline int write_field(FILE *out, const char *text, const char *separators)
{
	char *copy = printable(text);

	if (!copy)
		return -ENOMEM;
	for (const char *at = copy; *at; at++) {
		if (strchr(separators, *at))
			fprintf(out, "\\x%02x", *at);
		else
			fputc(*at, out);
	}
	free(copy);
	return 0;
}

#endif

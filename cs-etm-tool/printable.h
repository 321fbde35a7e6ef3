/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_PRINTABLE_H
#define CS_ETM_TOOL_PRINTABLE_H

#include <stddef.h>

/* The bytes of the UTF-8 character that @text starts with; 0 if they are not one. */
size_t utf8_size(const char *text);

/*
 * A copy of @text that is one line of valid UTF-8, and does nothing to a terminal: other bytes
 * become \xNN. The caller frees it. NULL if memory ran out.
 */
char *printable(const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the command says on standard error. */
#ifndef CS_ETM_TOOL_MESSAGE_H
#define CS_ETM_TOOL_MESSAGE_H

#include "cs-etm-base/number-text.h"

/* Prints "cs-etm: ", the text and a newline. Control characters but newlines are shown as '?'. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

/* Prints a message, and evaluates to @error. */
#define fail(error, ...) (message(__VA_ARGS__), (error))

/* Flushes stdout. If anything written to it was lost, says so and returns a negative errno. */
int flush_stdout(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What the command says on standard error. */
#ifndef CS_ETM_TOOL_MESSAGE_H
#define CS_ETM_TOOL_MESSAGE_H

#include "cs-etm-base/number-text.h"

/* Prints "cs-etm: ", the text and a newline. Controls are escaped; newlines too, if @format has none. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);

/* Prints whole lines that are safe as they are, such as a session's summary. */
void message_verbatim(const char *lines);

/* Prints a message, and evaluates to @error. */
#define fail(error, ...) (message(__VA_ARGS__), (error))

/* Flushes stdout. Fails if anything was lost, and says so unless a pipe's reader has left. */
int flush_stdout(void);

#endif

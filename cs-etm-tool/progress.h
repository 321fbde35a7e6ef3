/* SPDX-License-Identifier: GPL-2.0 */
/* A progress line on standard error, if that is a terminal, once work has taken a second. */
#ifndef CS_ETM_TOOL_PROGRESS_H
#define CS_ETM_TOOL_PROGRESS_H

#include <stdint.h>

/* How many bytes are done. It is called from another thread. */
typedef uint64_t (*progress_fn)(const void *context);

/* There is one line: this stops the one before. */
void progress__start(progress_fn done, const void *context, uint64_t total);

/* Erases the line for good. It need not have been started. */
void progress__stop(void);

/* Erases the line until its next update. The caller holds flockfile(stderr). */
void progress__erase(void);

/* Seconds on a clock that never goes back. */
double seconds_now(void);

#endif

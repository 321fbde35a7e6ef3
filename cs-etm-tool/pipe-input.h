/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Input from a pipe, one at a time. Ctrl-C reaches `perf record` at its other end too, which then
 * writes the rest and closes it. So while a pipe is read, the first SIGINT only starts a wait for
 * that, and the command goes on to its result.
 */
#ifndef CS_ETM_TOOL_PIPE_INPUT_H
#define CS_ETM_TOOL_PIPE_INPUT_H

#include <cs-etm/recording.h>

/* If @path, or standard input for "-", is perf.data in a pipe, makes that the source in @opts. */
void pipe_input__open(const char *path, struct cs_etm_recording_opts *opts);

/* Does nothing if none is open. */
void pipe_input__close(void);

#endif

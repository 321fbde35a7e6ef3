/* SPDX-License-Identifier: GPL-2.0 */
/* Words what became of the search for a binary's file. */
#ifndef CS_ETM_SESSION_MACHINE_BINARY_TEXT_H
#define CS_ETM_SESSION_MACHINE_BINARY_TEXT_H

#include <stdio.h>

#include "cs-etm-session/machine/binaries.h"

/* Why the code of @binary is not there, as a sentence without its full stop. */
void binary__print_problem(const struct cs_etm_binary *binary, FILE *out);

/* Words its @error. */
const char *binary__strerror(const struct cs_etm_binary *binary);

/* Lines for a summary, which name the files that nothing vouches for. Nothing if there are none. */
void binaries__print_unchecked(const struct binaries *binaries, FILE *out);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The tables in which an arm64 kernel lists where it patches itself. */
#ifndef CS_ETM_INPUT_KERNEL_TABLES_H
#define CS_ETM_INPUT_KERNEL_TABLES_H

#include "cs-etm-input/kernel/build.h"
#include "cs-etm-input/kernel/patcher.h"

#define FTRACE_CALLER "ftrace_caller"

/* Gives @patcher all that @build lists, and its image the trampoline. Returns 0 or -ENOMEM. */
int kernel_build__add_patches(const struct kernel_build *build, struct patcher *patcher);

/* Finds KPTI's trampoline within @piece by its code. It has no size if there is none. */
struct code_piece find_trampoline(const struct code_piece *piece);

#endif

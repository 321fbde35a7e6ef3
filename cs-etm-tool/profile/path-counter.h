/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the paths of a branch list through one program's code, and counts where they lead. */
#ifndef CS_ETM_TOOL_PROFILE_PATH_COUNTER_H
#define CS_ETM_TOOL_PROFILE_PATH_COUNTER_H

#include "cs-etm-input/foreign/branch-list.h"
#include "cs-etm-tool/profile/profile.h"
#include "cs-etm-tool/symbols/program.h"

/* Set the first two, and zero the rest. */
struct path_counter {
	struct profile_binary *binary;
	struct program *program;
	struct map blocks; /* by location */
	struct map runs;   /* by first and last block */
};

/*
 * Counts @path, and sets @followed to how many of its atoms that took. One that contradicts the
 * code may have gone astray anywhere, so none of it counts. Returns 0 or -ENOMEM.
 */
int path_counter__add(struct path_counter *counter, const struct branch_path *path,
		      uint64_t *followed);

/* Adds what was counted to the binary. Returns 0 or -ENOMEM. */
int path_counter__finish(struct path_counter *counter);
void path_counter__free(struct path_counter *counter);

#endif

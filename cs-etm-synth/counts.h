/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of taken branches, and of the straight runs between them. One thread uses a set of them. */
#ifndef CS_ETM_SYNTH_COUNTS_H
#define CS_ETM_SYNTH_COUNTS_H

#include "cs-etm-decoder/sequence.h"
#include "cs-etm-synth/count-table.h"

/* The flags that say what an instruction is, and not what was going on around it. */
#define INSTRUCTION_FLAGS                                                                       \
	(CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_CONDITIONAL | \
	 CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_LINK_REGISTER)

/* A zeroed one is empty. */
struct counts {
	struct count_table branches, runs;
	/* Counted by the step, and not yet by the address. */
	struct joint *joints;
	size_t nr_joints, joint_room;
	uint64_t nr_steps;
	struct step_cache *cache;
};

/* All return 0 or -ENOMEM. */

/*
 * Counts the middle of each sequence in @batch: from the last taken branch of its first step that
 * has one, up to but without its very last taken branch. The ends are left to whoever knows what
 * lies beyond them.
 */
int counts__add_batch(struct counts *counts, const struct batch *batch);

/* These take back what any thread counted. */
int counts__subtract_sequence(struct counts *counts, const struct batch *batch,
			      struct sequence sequence);
int counts__subtract_batch(struct counts *counts, const struct batch *batch);

/* Moves all the counts of @other into @counts. */
int counts__merge(struct counts *counts, struct counts *other);

/* Brings all of @counts into its branches and runs. */
int counts__settle(struct counts *counts);

void counts__free(struct counts *counts);

#endif

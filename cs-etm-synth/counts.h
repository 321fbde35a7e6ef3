/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of taken branches, and of the straight runs between them. One thread uses a set of them. */
#ifndef CS_ETM_SYNTH_COUNTS_H
#define CS_ETM_SYNTH_COUNTS_H

#include "cs-etm-base/slice.h"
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
	uint64_t nr_steps, salt;
	struct step_cache *cache;
};

/* Counts that are only listed, which is quicker. A zeroed one is empty. */
struct tally {
	count_array branches, runs;
};

/* All return 0 or -ENOMEM. */

/*
 * Counts the middle of each sequence in @batch: from its first taken branch up to, but without, its
 * last. The ends are left to whoever knows what lies beyond them.
 */
int counts__add_batch(struct counts *counts, const struct batch *batch);

/* These take back what any thread counted. */
int counts__subtract_sequence(struct counts *counts, const struct batch *batch,
			      struct sequence sequence);
int counts__subtract_batch(struct counts *counts, const struct batch *batch);

/* Empties @tally. */
int counts__add_tally(struct counts *counts, struct tally *tally);

/* Adds a @slice of what @other has not settled. Several threads may do so at once, beside the next. */
int counts__add_joints(struct counts *counts, const struct counts *other, struct slice slice);

/* Moves the branches and runs of @other. */
int counts__move_settled(struct counts *counts, struct counts *other);

/* Brings all of @counts into its branches and runs. */
int counts__settle(struct counts *counts);

void counts__free(struct counts *counts);
void tally__free(struct tally *tally);

#endif

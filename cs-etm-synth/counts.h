/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of taken branches, and of the straight runs between them. One thread uses a set of them. */
#ifndef CS_ETM_SYNTH_COUNTS_H
#define CS_ETM_SYNTH_COUNTS_H

#include "cs-etm-decoder/sequence.h"

/* The flags that say what an instruction is, and not what was going on around it. */
#define INSTRUCTION_FLAGS                                                                       \
	(CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_CONDITIONAL | \
	 CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_LINK_REGISTER)

struct count_key {
	uint64_t from, to, views;
};

struct count_entry {
	struct count_key key;
	uint64_t count;	 /* modulo 2^64, so that what one thread counted another can take back */
	uint32_t detail; /* a branch's flags, or a run's instructions; 0 in a free entry */
};

struct count_table {
	struct count_entry *entries;
	size_t nr, room;
};

/* A zeroed one is empty. */
struct counts {
	struct count_table branches, runs;
	/* Counted by the step, and not yet by the address. */
	struct joint *joints;
	size_t nr_joints, joint_room;
	uint64_t nr_steps;
	struct step_cache *cache;
};

static inline struct count_key count_key(uint64_t from, uint32_t from_view, uint64_t to,
					 uint32_t to_view)
{
	return (struct count_key){ from, to, (uint64_t)to_view << 32 | from_view };
}

/* All return 0 or -ENOMEM. */
int count_table__add(struct count_table *table, struct count_key key, uint32_t detail,
		     uint64_t count);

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

/* Brings all the counts of @counts and @other into the branches and runs of @counts. */
int counts__merge(struct counts *counts, struct counts *other);

void counts__free(struct counts *counts);

#endif

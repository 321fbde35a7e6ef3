/* SPDX-License-Identifier: GPL-2.0 */
/* Counts of taken branches, and of the straight runs between them. One thread uses a tally. */
#ifndef CS_ETM_SYNTH_TALLY_H
#define CS_ETM_SYNTH_TALLY_H

#include "cs-etm-decoder/run.h"

struct tally_key {
	uint64_t from, to, views;
};

struct tally_entry {
	struct tally_key key;
	uint64_t count;	 /* modulo 2^64, so that what one tally counted another can take back */
	uint32_t detail; /* a branch's flags, or a run's instructions; 0 in a free entry */
};

struct tally_table {
	struct tally_entry *entries;
	size_t nr, room;
};

/* A zeroed one is empty. */
struct tally {
	struct tally_table branches, runs;
	/* Counted by the step, and not yet by the address. */
	struct joint *joints;
	size_t nr_joints, joint_room;
	uint64_t nr_steps;
	struct step_cache *cache;
};

static inline struct tally_key tally_key(uint64_t from, uint32_t from_view, uint64_t to,
					 uint32_t to_view)
{
	return (struct tally_key){ from, to, (uint64_t)to_view << 32 | from_view };
}

/* All return 0 or -ENOMEM. */
int tally_table__add(struct tally_table *table, struct tally_key key, uint32_t detail,
		     uint64_t count);

/*
 * Counts the middle of each run in @batch: from the last taken branch of its first step that has
 * one, up to but without its very last taken branch. The ends are left to whoever knows what lies
 * beyond them. Only the thread that owns the batch's cache may call this.
 */
int tally__add_batch(struct tally *tally, const struct batch *batch);

/* Takes back what any tally counted of @batch. */
int tally__subtract_batch(struct tally *tally, const struct batch *batch);

/* Brings all the counts of @tally and @other into the branches and runs of @tally. */
int tally__merge(struct tally *tally, struct tally *other);

void tally__free(struct tally *tally);

#endif

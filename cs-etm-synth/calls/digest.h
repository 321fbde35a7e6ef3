/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A digest says what a batch's sequences do to a call stack. Any thread can make one, since that
 * needs nothing of what came before.
 *
 * It cuts each sequence into sections in which all is regular: every return matches a call of the
 * same section. What lies between two sections, such as a return to an older caller or a longjmp(),
 * is left to the session's thread. Depths count from where the section starts, and a position is
 * the number of the batch's instructions that have run.
 */
#ifndef CS_ETM_SYNTH_CALLS_DIGEST_H
#define CS_ETM_SYNTH_CALLS_DIGEST_H

#include "cs-etm-decoder/sequence.h"
#include "cs-etm-synth/calls/functions.h"

#define NO_CALL UINT32_MAX
#define STILL_OPEN UINT32_MAX
#define OUTER_NODE UINT32_MAX /* that of the caller of the function that a section starts in */

struct call {
	uint64_t entry, return_address;
	uint32_t begin, end; /* positions; @end is STILL_OPEN if it outlasts its section */
	uint32_t caller;     /* an index, or NO_CALL */
	uint32_t depth;	     /* inside it */
	uint32_t lasting;    /* the length of that array once it was in it */
};

/* From @position on @function runs at @depth. If it is NULL, the one that was there goes on. */
struct change {
	struct cs_etm_function *function;
	uint32_t position;
	uint32_t depth : 28, arrival : 4;
};

/* Of a section's own call tree, whose first node is the function that it starts in. */
struct section_node {
	struct cs_etm_function *function;
	uint32_t outer; /* an index, or OUTER_NODE */
	uint32_t instructions;
};

/* Where a section ends in the log, and in the arrays below. */
struct section {
	uint32_t entries, calls, lasting, nodes;
};

/* A zeroed one is empty. */
struct digest {
	ARRAY(struct section) sections;
	ARRAY(struct call) calls; /* in the order in which they begin */
	/* The calls that are still open at the end, and one from each site of those who made them. */
	ARRAY(uint32_t) lasting;
	ARRAY(struct change) changes;
	ARRAY(struct section_node) nodes;
};

/* Every batch of a session is one of these. */
struct digested_batch {
	struct batch batch;
	struct digest digest;
};

/* What the caller of an open call was doing. */
struct caller {
	struct extent extent;
	struct cs_etm_function *function;
	uint32_t changes, node;
};

/* What a thread needs to make digests. Set the first three, and zero the rest. */
struct digester {
	struct function_finder *finder; /* NULL for neither changes nor nodes */
	bool counts;			/* makes nodes */
	uint32_t shortest;		/* calls of fewer instructions leave no changes */
	ARRAY(struct caller) callers;
	struct shortcuts *shortcuts; /* to nodes */
};

/* Returns 0 or a negative errno. */
int digester__digest(struct digester *digester, struct batch *batch);
void digester__free(struct digester *digester);

static inline const struct digest *batch__digest(const struct batch *batch)
{
	return &container_of(batch, struct digested_batch, batch)->digest;
}

/* NULL if memory ran out. */
struct batch *digested_batch__new(void);
void digested_batch__delete(struct batch *batch);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* One call of the native engine, and what it gives out: ranges, gaps, and what is in doubt. */
#ifndef CS_ETM_DECODER_NATIVE_PASS_H
#define CS_ETM_DECODER_NATIVE_PASS_H

#include "cs-etm-decoder/amend.h"
#include "cs-etm-decoder/native/state.h"
#include "cs-etm-decoder/sequence.h"
#include "cs-etm-decoder/step-cache.h"

/* Ranges count as confirmed after this many bytes with no address: two sync periods. */
#define MAX_UNCONFIRMED_BYTES 8192

/* The moment before the first range that is not confirmed yet. */
struct checkpoint {
	size_t done;
	struct batch_mark mark;
	uint32_t sequence_start;
	struct native_state state;
};

struct pass {
	struct native *native;
	struct native_state *state;
	struct native_input *input;
	struct batch *out;
	struct code_key key; /* of the latest block */
	struct block *_Atomic
		*link;		 /* where the block at the current location is, or will be, noted */
	uint32_t sequence_start; /* the first log entry that no packet covers yet */
	size_t gap;		 /* the packet that skipped bytes are charged to */
	size_t skipped_from;
	uint64_t interrupted_at; /* 0 after a system call, which may be an exec */
	bool unconfirmed;	 /* there are such ranges, since @checkpoint */
	struct checkpoint checkpoint;
};

void pass__start(struct pass *pass, struct native *native, struct native_input *input,
		 struct batch *out);

/* All that return an int give 0 or a negative errno. */
int pass__end(struct pass *pass);

static inline void pass__go_to(struct pass *pass, uint64_t location)
{
	pass->state->location = location;
	pass->state->where = location == UNKNOWN_LOCATION ? WHERE_UNKNOWN : WHERE_GIVEN;
	pass->link = NULL;
}

/* Gives out a packet, after a sequence for the steps that were logged before it. */
int pass__emit(struct pass *pass, const struct packet *packet);
int pass__close_sequence(struct pass *pass);

/* Must come before each range. */
int pass__end_loss(struct pass *pass);

/* Must come before a packet whose ranges will need confirming. */
int pass__set_checkpoint(struct pass *pass);

static inline void pass__confirm(struct pass *pass)
{
	pass->unconfirmed = false;
}

/* Goes back to the checkpoint, as if the bytes from there on had not come yet. */
void pass__roll_back(struct pass *pass);

/*
 * With a cause, the bytes from here to the next range are charged to the gap. A bad packet also
 * withdraws the unconfirmed ranges: there is no telling where among them things went wrong.
 */
int pass__open_gap(struct pass *pass, enum cs_etm_loss_cause cause, uint64_t address);

/* A bad packet's gap, for packets that are well formed but do not fit the code. */
int pass__contradict(struct pass *pass);

static inline void pass__seek_sync(struct pass *pass)
{
	pass->state->sync = SEEKING_ASYNC;
	pass->state->has_context = false;
}

/* A gap after which nothing can be trusted until the next sync point. */
int pass__lose_sync(struct pass *pass, enum cs_etm_loss_cause cause);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cursor feeds one trace ID's batches to its queue, in moves that can be merged with those of
 * other cursors: each has a date, and its samples bear that date or the one before. A timestamp
 * dates what came before it, so the cursor reads ahead.
 */
#ifndef CS_ETM_SYNTH_CURSOR_H
#define CS_ETM_SYNTH_CURSOR_H

#include "cs-etm-synth/queue.h"

enum cursor_state {
	CURSOR_READY,
	CURSOR_HUNGRY, /* for another batch, or to be told that none will come */
	CURSOR_SPENT,  /* the oldest batch is: see cursor__drop() */
	CURSOR_DONE,
};

/* Set the first three, and zero the rest. */
struct cursor {
	struct queue *queue;
	bool dated;		/* timestamps are to be used */
	uint32_t batches_ahead; /* in which one is looked for */
	bool ended;		/* no more batches will come */
	uint64_t ticks;		/* the date of the next move, when ready */

	struct batch *kept, *oldest, *newest;
	uint32_t packet, entry, stamp, count; /* how far @oldest has been read */
	uint32_t stretch_end;  /* the next packet that ends the stretch, once looked for */
	uint32_t reach;	       /* where the next move in a sequence ends */
	uint64_t passed_ticks; /* the latest timestamp of the stretch; 0 if none */
	uint64_t date;	       /* of all up to the next timestamp or end of stretch, */
	bool has_date;	       /* once looked for */
};

void cursor__add(struct cursor *cursor, struct batch *batch);

/* Moves on from the oldest batch, which it may keep for now. Returns one that is free, or NULL. */
struct batch *cursor__drop(struct cursor *cursor);

/* Plans the next move. */
enum cursor_state cursor__plan(struct cursor *cursor);

/* Makes the planned move. Returns as the queue does. */
int cursor__move(struct cursor *cursor);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reader that follows calls. It is the one owner of the session's call stacks.
 *
 *   reader ──▶ follow ──▶ the policies ──▶ stack             branch by branch
 *          ├─▶ levels ──▶ functions, tree                    which function runs
 *          └─▶ digest                                        all that, by a worker
 */
#ifndef CS_ETM_SYNTH_CALLS_READER_H
#define CS_ETM_SYNTH_CALLS_READER_H

#include "cs-etm-synth/calls/levels.h"
#include "cs-etm-synth/queue.h"

struct calls_reader {
	struct reader reader;
	struct calls *calls;
	ARRAY(uint32_t) indexes; /* room to work in */
};

/* Adds @reader to @queue, whose batches must all have their digests. */
void calls_reader__init(struct calls_reader *reader, struct queue *queue, struct calls *calls);
void calls_reader__exit(struct calls_reader *reader);

/* The trace has ended for good: every thread leaves its functions. Returns as the queue does. */
int calls__finish(struct calls *calls);
void calls__free(struct calls *calls);

#endif

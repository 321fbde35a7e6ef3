/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job reads a piece of a fragment, sorts it by trace ID, and drafts each ID's packets (engine.h).
 * Pieces are cut the same way however many threads there are, so the output never depends on that.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_JOB_H
#define CS_ETM_SESSION_SCHEDULE_JOB_H

#include "cs-etm-decoder/port.h"
#include "cs-etm-session/schedule/work.h"

/* Small enough that a piece and its packets stay in a core's own cache. */
#define JOB_SIZE MAX_PIECE_SIZE

/* Bytes before a piece's first ID byte: the ID is the one that the piece before ended with. */
#define INHERITED_ID (NR_TRACE_IDS - 1)

/* One trace ID's bytes. */
struct part {
	uint8_t id;
	bool barrier;	    /* no bytes, but a point where the sink lost some of every ID */
	struct piece piece; /* its draft always has a batch */
};

struct job {
	struct work work;
	const struct fragment *fragment;
	uint64_t offset; /* in the fragment */
	size_t size;
	/* From a trace port: the frames that end in it, and the bytes before the first sync word. */
	byte_array port_frames;
	uint64_t skipped;
	int port_error;
	struct tally tally; /* of earlier trace, for its worker to count */

	ARRAY(struct part) parts; /* those past @nr_parts are spare */
	size_t nr_parts;
	uint8_t last_id;
	struct job *next; /* in its fragment, or among the spares */
};

work_fn job__run;
void job__delete(struct job *job);

#endif

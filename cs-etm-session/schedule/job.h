/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job reads a piece of a fragment, sorts it by trace ID, and decodes each ID's bytes from their
 * first sync point on, knowing nothing of what came before. The stream then decodes the few bytes
 * up to there, and takes the job's packets only if both arrive at the same state. Pieces are cut the
 * same way however many threads there are, so the output never depends on that.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_JOB_H
#define CS_ETM_SESSION_SCHEDULE_JOB_H

#include "cs-etm-decoder/frames.h"
#include "cs-etm-decoder/native.h"
#include "cs-etm-session/machine/source.h"

/* Small enough that a piece and its packets stay in a core's own cache. */
#define JOB_SIZE (64u << 10)

/* Bytes before a piece's first ID byte: the ID is the one that the piece before ended with. */
#define INHERITED_ID (NR_TRACE_IDS - 1)

/* One trace ID's bytes. */
struct part {
	uint8_t id;
	bool barrier; /* no bytes, but a point where the sink lost some of every ID */
	byte_array bytes;

	bool decoded;	     /* from @anchor to @done; otherwise what follows is not set */
	struct batch *batch; /* never NULL */
	size_t anchor, done, sync;
	struct native_state at_anchor, at_end;
};

struct job {
	const struct fragment *fragment;
	uint64_t offset; /* in the fragment */
	size_t size;

	ARRAY(struct part) parts; /* those past @nr_parts are spare */
	size_t nr_parts;
	uint8_t last_id;
	int result;
	struct binary *lacking; /* if the result is -EAGAIN */

	atomic_int state; /* the workers' */
	struct job *next_queued;
	struct job *next; /* in its fragment, or among the spares */
};

/* What a thread needs to decode. It is zeroed but for the first three. */
struct workbench {
	const struct machine *machine;
	bool native, counting, may_open;
	struct step_cache *cache;
	struct tally tally;
	struct deframer deframer;
	byte_array frames;
};

void job__run(struct job *job, struct workbench *bench);
void job__delete(struct job *job);

/* The bench's cache, or a new one if that is full. NULL if memory ran out. */
struct step_cache *workbench__cache(struct workbench *bench);
void workbench__forget_code(struct workbench *bench);
void workbench__free(struct workbench *bench);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job reads a piece of a fragment, sorts it by trace ID, and drafts each ID's packets (engine.h).
 * Pieces are cut the same way however many threads there are, so the output never depends on that.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_JOB_H
#define CS_ETM_SESSION_SCHEDULE_JOB_H

#include "cs-etm-decoder/engine.h"
#include "cs-etm-decoder/port.h"
#include "cs-etm-decoder/step-store.h"
#include "cs-etm-session/machine/source.h"
#include "cs-etm-synth/calls/digest.h"
#include "cs-etm-synth/counts.h"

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
	const struct fragment *fragment;
	uint64_t offset; /* in the fragment */
	size_t size;
	/* From a trace port: the frames that end in it, and the bytes before the first sync word. */
	byte_array port_frames;
	uint64_t skipped;
	int port_error;

	ARRAY(struct part) parts; /* those past @nr_parts are spare */
	size_t nr_parts;
	uint8_t last_id;
	int result;
	uint64_t time;		/* that it took, in nanoseconds of CPU time */
	struct binary *lacking; /* if the result is -EAGAIN */

	atomic_int state; /* the workers' */
	struct job *next_queued;
	struct job *next; /* in its fragment, or among the spares */
};

/* What a thread needs to decode. It is zeroed but for the first four. */
struct worker_tools {
	const struct machine *machine;
	const struct cs_etm_session_opts *opts; /* its skips are not for workers to read */
	bool may_open;
	struct step_pool *pool;
	struct step_cache *cache;
	struct counts counts;
	struct digester digester;
	struct function_finder finder;
	struct deframer deframer;
	byte_array frames;
};

/* Call it for a fragment's jobs in order: a port's frames can only be found from the start. */
void job__prepare(struct job *job, struct port *port);
void job__run(struct job *job, struct worker_tools *tools);
void job__delete(struct job *job);

struct engine_setup worker_tools__engine_setup(const struct worker_tools *tools,
					       struct source *source);

/* The worker's cache, or a new one if that is full. NULL if memory ran out. */
struct step_cache *worker_tools__cache(struct worker_tools *tools);
/* Does for the synthesizer what any thread can. Returns 0 or a negative errno. */
int worker_tools__prepare_batch(struct worker_tools *tools, struct batch *batch);

/* As function_finder.locate, for the finder of a worker. */
int worker_tools__locate_functions(struct function_finder *finder, uint32_t view, uint64_t address,
				   struct mapped_functions *mapped);

void worker_tools__forget_code(struct worker_tools *tools);
void worker_tools__free(struct worker_tools *tools);

#endif

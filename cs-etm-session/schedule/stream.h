/* SPDX-License-Identifier: GPL-2.0 */
/* A stream is one source, from its bytes to its samples. Only the session's thread touches it. */
#ifndef CS_ETM_SESSION_SCHEDULE_STREAM_H
#define CS_ETM_SESSION_SCHEDULE_STREAM_H

#include "cs-etm-session/loss-text.h"
#include "cs-etm-session/schedule/job.h"
#include "cs-etm-session/schedule/outlet.h"
#include "cs-etm-synth/calls/reader.h"
#include "cs-etm-synth/counter.h"
#include "cs-etm-synth/cursor.h"
#include "cs-etm-synth/sampler.h"

/* What the streams of a session share. */
struct pipeline {
	struct machine *machine;
	struct worker_tools *tools;
	struct synth synth;
	struct sampling sampling;
	struct calls calls;
	struct tally tally; /* the counters', which the next job takes along */
	struct spare_batches spare_batches;
	struct outlet outlet;
	struct cs_etm_totals totals;
	struct cs_etm_loss losses[NR_LOSS_CAUSES];
	bool missed_mapping; /* the engines remember an address as unmapped */
	const char *why;
};

struct stream {
	struct pipeline *pipeline;
	struct source source;
	struct queue queue;
	struct sampler sampler;
	struct counter counter;
	struct calls_reader calls;
	struct cursor cursor;
	struct engine engine;

	uint8_t start_loss; /* what the bytes before the first sync point are charged to */
	size_t padding;	    /* those bytes, if they are only padding and not yet passed */
	bool started;
	struct binary *lost_binary; /* of the latest gap */

	/* The merge's. */
	struct feed *feed;
	struct stream *next;
	uint64_t due, serial;	/* its place in the order */
	uint64_t waiting_bytes; /* bytes taken since its latest move */
	bool hungry, hurried;
};

/* All return 0 or a negative errno. @stream must not move afterwards. */
int stream__init(struct stream *stream, struct pipeline *pipeline, const struct source *source);
void stream__exit(struct stream *stream);

/* Gives the cursor the packets of @part, whose batch it may trade for a spare. */
int stream__take(struct stream *stream, struct part *part);

/* No more bytes will come, perhaps because of a @loss. */
int stream__end(struct stream *stream, enum cs_etm_loss_cause loss);

/* Gives the cursor a gap of the whole fragment's. */
int stream__lose(struct stream *stream, enum cs_etm_loss_cause cause, uint64_t bytes);

/* At most JOB_SIZE. */
size_t pipeline__job_size(const struct pipeline *pipeline);

#endif

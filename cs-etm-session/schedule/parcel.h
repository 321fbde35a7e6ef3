/* SPDX-License-Identifier: GPL-2.0 */
/* A piece of the host's output: records that are ready, and between them samples yet to be made. */
#ifndef CS_ETM_SESSION_SCHEDULE_PARCEL_H
#define CS_ETM_SESSION_SCHEDULE_PARCEL_H

#include "cs-etm-session/schedule/work.h"
#include "cs-etm-synth/span.h"

/* Small enough to stay in the cache, and large enough that handing it over does not show. */
#define PARCEL_SIZE (128u << 10)

struct parcel_span {
	struct span span;
	struct branch_ring ring; /* a copy, whose entries are the next of the parcel's branches */
	uint64_t nr_samples;
	size_t offset; /* among the records */
};

struct parcel {
	struct work work;
	const struct cs_etm_session_opts *opts;
	byte_array records;
	ARRAY(struct parcel_span) spans;
	ARRAY(struct cs_etm_branch) branches;
	size_t span_bytes; /* about what the spans will come to */

	struct branch_ring ring;
	byte_array encoded; /* all of it, if it has spans */

	/* The outlet's. */
	struct batch *batches;
	struct parcel *next;
};

/* NULL if memory ran out. @opts must outlive it. */
struct parcel *parcel__new(const struct cs_etm_session_opts *opts);
void parcel__delete(struct parcel *parcel);
void parcel__clear(struct parcel *parcel);

/* All three return 0 or -ENOMEM. */
int parcel__add_records(struct parcel *parcel, const void *records, size_t size);
int parcel__add_sample(struct parcel *parcel, const struct cs_etm_sample *sample);

/* Takes some of the @nr next samples of @span, and leaves in @nr how many it had no room for. */
int parcel__add_span(struct parcel *parcel, struct span *span, struct branch_ring *ring,
		     uint64_t *nr);

static inline bool parcel__is_full(const struct parcel *parcel)
{
	return parcel->records.nr + parcel->span_bytes >= PARCEL_SIZE;
}

/* Makes the samples of its spans, whose batches are not needed afterwards. */
work_fn parcel__encode;

/* Once that is done. */
static inline const byte_array *parcel__bytes(const struct parcel *parcel)
{
	return parcel->spans.nr ? &parcel->encoded : &parcel->records;
}

#endif

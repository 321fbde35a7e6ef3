// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/parcel.h"

#define BARE_SAMPLE_SIZE 64

struct parcel *parcel__new(const struct cs_etm_session_opts *opts)
{
	struct parcel *parcel = calloc(1, sizeof(*parcel));

	if (!parcel || branch_ring__init(&parcel->ring, opts->branch_depth)) {
		free(parcel);
		return NULL;
	}
	parcel->opts = opts;
	return parcel;
}

void parcel__delete(struct parcel *parcel)
{
	array__free(&parcel->records);
	array__free(&parcel->spans);
	array__free(&parcel->branches);
	array__free(&parcel->encoded);
	branch_ring__exit(&parcel->ring);
	free(parcel);
}

void parcel__clear(struct parcel *parcel)
{
	parcel->records.nr = parcel->spans.nr = parcel->branches.nr = parcel->encoded.nr = 0;
	parcel->span_bytes = 0;
}

static int append_sample(byte_array *bytes, const struct cs_etm_session_opts *opts,
			 const struct cs_etm_sample *sample)
{
	if (array__reserve(bytes, CS_ETM_MAX_RECORD_SIZE))
		return -ENOMEM;
	bytes->nr += opts->encode(opts->output_context, sample, bytes->items + bytes->nr);
	return 0;
}

int parcel__add_records(struct parcel *parcel, const void *records, size_t size)
{
	return array__append(&parcel->records, records, size);
}

int parcel__add_sample(struct parcel *parcel, const struct cs_etm_sample *sample)
{
	return append_sample(&parcel->records, parcel->opts, sample);
}

int parcel__add_span(struct parcel *parcel, struct span *span, struct branch_ring *ring,
		     uint64_t *nr)
{
	size_t each = BARE_SAMPLE_SIZE + ring->depth * sizeof(struct cs_etm_branch);
	size_t room = PARCEL_SIZE - parcel->records.nr - parcel->span_bytes;
	uint64_t taken = min_u64(*nr, room / each + 1);

	if (array__append(&parcel->branches, branch_ring__entries(ring), ring->nr) ||
	    array__push(&parcel->spans,
			(struct parcel_span){ *span, *ring, taken, parcel->records.nr }))
		return -ENOMEM;
	span__skip(span, ring, taken);
	parcel->span_bytes += taken * each;
	*nr -= taken;
	return 0;
}

static int encode_sample(void *context, const struct cs_etm_sample *sample)
{
	struct parcel *parcel = context;

	return append_sample(&parcel->encoded, parcel->opts, sample);
}

static int copy_records(struct parcel *parcel, size_t from, size_t to)
{
	return from < to ?
		       array__append(&parcel->encoded, parcel->records.items + from, to - from) :
		       0;
}

int parcel__encode(struct work *work, struct worker_tools *tools)
{
	struct parcel *parcel = container_of(work, struct parcel, work);
	size_t copied = 0, branches = 0;

	(void)tools;
	array_for_each(each, &parcel->spans) {
		branch_ring__restore(&parcel->ring, &each->ring,
				     each->ring.nr ? parcel->branches.items + branches : NULL);
		if (copy_records(parcel, copied, each->offset) ||
		    span__give(&each->span, &parcel->ring, each->nr_samples, encode_sample, parcel))
			return -ENOMEM;
		branches += each->ring.nr;
		copied = each->offset;
	}
	return copy_records(parcel, copied, parcel->records.nr);
}

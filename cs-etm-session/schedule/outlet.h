/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The way out for a host that encodes its samples. The session's thread fills parcels, any workers
 * encode them, and one at a time writes them, in order:
 *
 *   open ──▶ encoding ──▶ encoded ──▶ writing ──▶ spare
 *
 * Functions return 0, -ENOMEM, or what the host's @write did. After a failure nothing is written.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_OUTLET_H
#define CS_ETM_SESSION_SCHEDULE_OUTLET_H

#include "cs-etm-session/schedule/parcel.h"
#include "cs-etm-session/schedule/spare-batches.h"
#include "cs-etm-session/schedule/workers.h"

struct parcel_list {
	struct parcel *first, *last;
};

/* Set the first three, and zero the rest. */
struct outlet {
	const struct cs_etm_session_opts *opts;
	struct workers *workers;
	struct spare_batches *spare_batches;

	struct parcel *open;
	struct parcel_list encoding, encoded, writing, spare;
	struct work write; /* of those that are writing */
	unsigned int nr_parcels;
	unsigned int nr_batches, nr_open_batches; /* that parcels hold */
	int error;
};

int outlet__add_records(struct outlet *outlet, const void *records, size_t size);
int outlet__add_sample(struct outlet *outlet, const struct cs_etm_sample *sample);
int outlet__add_span(struct outlet *outlet, struct span *span, struct branch_ring *ring,
		     uint64_t nr);

/* Makes @batch, which may be NULL, a spare as soon as no span needs it. */
void outlet__recycle(struct outlet *outlet, struct batch *batch);

/* Moves on the parcels that the workers have finished. */
void outlet__collect(struct outlet *outlet);

/* Returns once all is written. */
int outlet__drain(struct outlet *outlet);

/* The workers must have been stopped. */
void outlet__free(struct outlet *outlet);

#endif

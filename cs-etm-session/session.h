/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of a session, for the files that implement its public functions. */
#ifndef CS_ETM_SESSION_SESSION_H
#define CS_ETM_SESSION_SESSION_H

#include "cs-etm-session/machine/backlog.h"
#include "cs-etm-session/schedule/count-merge.h"
#include "cs-etm-session/schedule/merge.h"

struct cs_etm_session {
	struct machine machine;
	struct shares shares;
	struct records records;
	struct backlog backlog;
	struct pipeline pipeline;
	struct workers workers;
	struct merge merge;
	struct tally counts;		       /* located: see count-merge.h */
	struct history_finder *history_finder; /* NULL unless it serves L and G */
	struct cs_etm_doubt doubts[4];

	uint64_t now;		/* of the record last advanced to */
	uint64_t advanced;	/* ordered records so far: their time, if they have no other */
	uint64_t due;		/* in rounds: the time up to which all is planned */
	uint64_t planned_bytes; /* of trace and records, when that was done */
	uint32_t version;	/* of the address spaces when the plan was made */
	bool in_rounds;		/* the host ends each round, and has not ended the last */
	bool unplanned;		/* something was added since the plan was made */
	bool waiting;		/* the plan left out fragments whose bytes may still come */
	bool decoding;		/* the plan has not been run to its end */
	int stopped;		/* what decoding stopped with. It does not start again */
};

/* Workers read the machine, so this finishes what they were given before it changes. */
int session__prepare_to_add(struct cs_etm_session *session);

/* The enum circumstance bits of the whole recording. */
uint32_t session__circumstances(const struct cs_etm_session *session);

/* The site that lost the most to @cause, or NULL. */
const struct cs_etm_gap_site *session__worst_site(struct cs_etm_session *session,
						  enum cs_etm_loss_cause cause);

/* Delivers the samples up to @time, on the clock that dates the fragments. */
int session__run_until(struct cs_etm_session *session, uint64_t time);

/* The samples, or the tree of calls, depend on the order of the trace. Counts and totals do not. */
static inline bool session__needs_order(const struct cs_etm_session *session)
{
	return session->pipeline.synth.opts.samples || session->pipeline.synth.opts.count_calls;
}

/* All that was planned has been decoded. */
static inline int session__merge_counts(struct cs_etm_session *session)
{
	session->stopped = workers__merge_counts(&session->workers, &session->pipeline.tally,
						 &session->counts);
	return session->stopped;
}

/* Applies the records that were added, so that the machine has their fragments. */
int session__apply_records(struct cs_etm_session *session);

#endif

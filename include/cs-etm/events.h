/* SPDX-License-Identifier: GPL-2.0 */
/* Samples as perf's events and records, chosen by an --itrace string. */
#ifndef CS_ETM_EVENTS_H
#define CS_ETM_EVENTS_H

#include <cs-etm/session.h>

struct cs_etm_events;

/* What an --itrace string asks of the host, not of the session. */
struct cs_etm_itrace {
	size_t size;
	bool log;	     /* d: the host logs the trace's packets */
	char ignored[64];    /* the letters that trace cannot serve, for a warning; "" if none */
	uint8_t reserved[7]; /* never read; it makes @size tell of any field that follows */
	/* L and G: the depths of the stacks that other events' samples are to get; 0 for none. */
	uint32_t add_branches, add_callchain;
};

struct cs_etm_events_opts {
	size_t size;
	/* The trace event's struct perf_event_attr. The new events have times and CPUs if it has. */
	const void *trace_attr;
	size_t trace_attr_size;
	uint64_t first_id; /* they take a few sample IDs from here up, as PERF_SAMPLE_IDENTIFIER */
	/* Which events there are, and their period and stacks. */
	const struct cs_etm_session_opts *session;
	bool timed;	     /* samples have a time even if the trace event's records have none */
	uint8_t reserved[7]; /* never read; it makes @size tell of any field that follows */
};

/* What the trace tells of another event's sample. */
enum cs_etm_history {
	CS_ETM_HISTORY_NONE, /* its place was not found: no branches, and a call chain of its ip */
	CS_ETM_HISTORY_PART, /* several places fit: as much of the stacks as they agree on */
	CS_ETM_HISTORY_WHOLE,
};

/* An event that stands for one type of sample. */
struct cs_etm_synth_event {
	enum cs_etm_sample_type type;
	const char *name; /* such as "instructions" */
	uint64_t id;
	const void *attr; /* a struct perf_event_attr that perf 6.1 and later can read */
	size_t attr_size;
};

CS_ETM_BEGIN_DECLS

/*
 * Sets those fields of @opts that an --itrace string decides: samples, period, period_unit,
 * branch_filter, branch_depth, callchain_depth, skip_samples, ignore_timestamps and
 * timestamps_as_time. NULL or "" asks for perf's default. @itrace may be NULL. Fails with -EINVAL
 * for bad syntax, and -ERANGE for a number past a limit.
 */
CS_ETM_API int cs_etm_itrace__parse(const char *text, struct cs_etm_session_opts *opts,
				    struct cs_etm_itrace *itrace);

CS_ETM_API int cs_etm_events__new(const struct cs_etm_events_opts *opts,
				  struct cs_etm_events **events);
CS_ETM_API void cs_etm_events__delete(struct cs_etm_events *events);

/* NULL past the last. */
CS_ETM_API const struct cs_etm_synth_event *cs_etm_events__event(const struct cs_etm_events *events,
								 size_t index);

/*
 * Writes @sample to @record, which is aligned to 8 and has CS_ETM_MAX_RECORD_SIZE bytes: a
 * PERF_RECORD_SAMPLE, or for a loss a PERF_RECORD_AUXTRACE_ERROR. Returns its size; 0 if no event
 * stands for the sample's type. Several threads may call it at once.
 */
CS_ETM_API size_t cs_etm_events__encode(const struct cs_etm_events *events,
					const struct cs_etm_sample *sample, void *record);

/*
 * llvm-profgen makes an empty profile if a sample with an empty branch stack comes just before a
 * process's first stack, unless a mapping parts the two. A host that writes a file notes each record
 * that it writes, with the struct perf_event_attr of its event or NULL. Before each sample it calls
 * cs_etm_events__separate(), and writes @record first unless that is NULL.
 */
CS_ETM_API int cs_etm_events__note_record(struct cs_etm_events *events, const void *record,
					  const void *attr);
CS_ETM_API int cs_etm_events__separate(struct cs_etm_events *events,
				       const struct cs_etm_sample *sample, const void **record);

/*
 * For L and G. A session whose only type of sample is HISTORY, and which has no @on_sample, finds
 * the stacks of the recording's own samples, at its two depths. Add all the records, then pass each
 * PERF_RECORD_SAMPLE, in the order of the second pass. Returns an enum cs_etm_history, and sets
 * @history until the next call.
 */
CS_ETM_API int cs_etm_session__history(struct cs_etm_session *session, const void *record,
				       const struct cs_etm_sample **history);

/* As cs_etm_session__summary(), of the samples that got no stacks. Valid until the next call. */
CS_ETM_API const char *cs_etm_session__history_summary(struct cs_etm_session *session);

/* Gives a recorded event's struct perf_event_attr those stacks of L and G that it lacks. */
CS_ETM_API void cs_etm_itrace__extend_attr(const struct cs_etm_itrace *itrace, void *attr);

/*
 * Copies @record, a sample of the event whose @attr is not yet extended, to @out with those stacks
 * from @history. Returns its size; 0 if it is damaged, or has no room to grow.
 */
CS_ETM_API size_t cs_etm_itrace__extend_sample(const struct cs_etm_itrace *itrace, const void *attr,
					       const void *record,
					       const struct cs_etm_sample *history, void *out);

CS_ETM_END_DECLS

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a session has found, decoded and lost so far. What these functions return stays valid
 * until more is added to the session. Those that take an index return NULL past the last.
 */
#ifndef CS_ETM_REPORT_H
#define CS_ETM_REPORT_H

#include <cs-etm/session.h>

enum cs_etm_clock {
	CS_ETM_CLOCK_NONE,   /* the trace has no timestamps */
	CS_ETM_CLOCK_OWN,    /* they order the trace, but a sample's time is its AUX record's */
	CS_ETM_CLOCK_KERNEL, /* they give samples their times */
};

enum cs_etm_protocol {
	CS_ETM_PROTOCOL_ETM3,
	CS_ETM_PROTOCOL_PTM,
	CS_ETM_PROTOCOL_ETM4,
	CS_ETM_PROTOCOL_ETE,
	CS_ETM_PROTOCOL_OTHER, /* no instruction trace: an ITM's or an STM's, say */
};

enum cs_etm_profile {
	CS_ETM_PROFILE_A,
	CS_ETM_PROFILE_R,
	CS_ETM_PROFILE_M,
};

/* Bytes are those of the packet streams, without the frames around them. */
struct cs_etm_totals {
	uint64_t instructions, taken_branches;
	uint64_t aux_bytes;		      /* in the AUX buffers, frames and all */
	uint64_t native_bytes, opencsd_bytes; /* handed to each engine */
	uint64_t trace_bytes, lost_bytes;     /* all there were, and those not decoded */
	uint64_t doubtful_instructions;	      /* of all the doubts; see cs_etm_session__doubt() */
	uint64_t lost_records;		      /* as the kernel reported */
	uint64_t bad_records;		      /* too short for their type */
	enum cs_etm_clock clock;
	bool per_thread, snapshot;
	bool guessed_threads; /* several could have run, and the trace did not say which */
	/* If the trace gave very few instruction samples, a period that gives more; otherwise 0. */
	uint64_t shorter_period;
	uint64_t other_bytes;	  /* of sources that trace no instructions; not in @trace_bytes */
	uint64_t job_time;	  /* nanoseconds of CPU time in work that any thread could take */
	uint64_t assumed_patches; /* of the kernel's: they fit either way, and are shown as built */
	uint64_t samples;	  /* given to the host, losses aside */
};

struct cs_etm_loss {
	enum cs_etm_loss_cause cause;
	const char *name;	 /* a stable key, such as "missing_binary" */
	const char *description; /* what happened, as a phrase */
	const char *remedy;	 /* what to do about it, as a sentence */
	uint64_t gaps;
	uint64_t bytes; /* 0 for trace that never reached the file */
};

#define CS_ETM_ELSEWHERE UINT64_MAX

/* A place in the code at which trace was lost, for one cause. */
struct cs_etm_gap_site {
	enum cs_etm_loss_cause cause;
	bool kernel;
	const struct cs_etm_binary *binary; /* NULL if none is mapped there */
	/* In @binary, or else the address. Past 65,536 sites, new ones are CS_ETM_ELSEWHERE. */
	uint64_t offset;
	uint64_t address; /* of its first gap, */
	uint32_t space;	  /* in this address space */
	uint64_t gaps, bytes;
};

/* A reason to distrust some of what was decoded. */
struct cs_etm_doubt {
	const char *name, *description, *remedy; /* as of a loss */
	uint64_t instructions;			 /* 0 if it only concerns threads, or order */
	bool left_out; /* they gave no sample or count, and are not in the totals' @instructions */
};

/* The trace unit of one CPU. */
struct cs_etm_unit {
	int32_t cpu;
	enum cs_etm_protocol protocol;
	uint32_t trace_id, sink;
	/* TRCCONFIGR and TRCIDRn. For ETMv3 and PTM: ETMCR, and ETMCCER and ETMIDR as idr0, idr1. */
	uint32_t config, idr0, idr1, idr2, idr8, authstatus, devarch;
	bool timestamps, kernel_clock, cycle_counts, return_stack, branch_broadcast, thread_ids;
	uint64_t bytes, instructions;
	enum cs_etm_profile profile;
};

struct cs_etm_thread {
	int32_t pid, tid;
	const char *comm; /* its last name; "" if unknown */
	uint64_t instructions;
};

CS_ETM_BEGIN_DECLS

CS_ETM_API const struct cs_etm_totals *cs_etm_session__totals(struct cs_etm_session *session);

/* Indexed by cause; CS_ETM_LOSS_NONE counts the gaps where trace merely stopped. */
CS_ETM_API const struct cs_etm_loss *cs_etm_session__loss(struct cs_etm_session *session,
							  size_t index);
/* Those that cost the most bytes come first. Gaps such as an overflow's have no site. */
CS_ETM_API const struct cs_etm_gap_site *cs_etm_session__gap_site(struct cs_etm_session *session,
								  size_t index);
/* Only those that arose. */
CS_ETM_API const struct cs_etm_doubt *cs_etm_session__doubt(struct cs_etm_session *session,
							    size_t index);
CS_ETM_API const struct cs_etm_unit *cs_etm_session__unit(struct cs_etm_session *session,
							  size_t index);
CS_ETM_API const struct cs_etm_thread *cs_etm_session__thread(struct cs_etm_session *session,
							      size_t index);
CS_ETM_API const struct cs_etm_binary *cs_etm_session__binary(struct cs_etm_session *session,
							      size_t index);

/* The last name of a thread; "" if unknown. */
CS_ETM_API const char *cs_etm_session__comm(struct cs_etm_session *session, int32_t tid);

/* The same, but thread 0 is the idle task of @cpu, swapper/N. */
CS_ETM_API const char *cs_etm_session__comm_on(struct cs_etm_session *session, int32_t tid,
					       int32_t cpu);

/*
 * Words what was lost, and what would fix it, in a few lines that start with "cs-etm: ". The text
 * is "" if nothing was lost. The caller frees it.
 */
CS_ETM_API int cs_etm_session__summary(struct cs_etm_session *session, char **text);

/* How many of the totals' @aux_bytes are done. Unlike the rest, any thread may call this. */
CS_ETM_API uint64_t cs_etm_session__progress(const struct cs_etm_session *session);

CS_ETM_END_DECLS

#endif

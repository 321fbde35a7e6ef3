/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session turns the records of one recording into samples, in two passes:
 *
 *   1. add the events, the records and the AUX buffers, in file order;
 *   2. call cs_etm_session__advance() for each record, in time order where records have times,
 *      and then cs_etm_session__flush(). A caller that wants only samples just flushes.
 *
 * A host that reads a pipe adds what comes, and calls cs_etm_session__end_round() at each
 * PERF_RECORD_FINISHED_ROUND. It gets the same samples, and memory does not grow with the trace.
 * One thread at a time may use a session, and every callback but @encode and @write runs on that thread.
 */
#ifndef CS_ETM_SESSION_H
#define CS_ETM_SESSION_H

#include <cs-etm/function.h>
#include <cs-etm/sample.h>

/* The room that a record is given to be encoded in. */
#define CS_ETM_MAX_RECORD_SIZE 0x10000

struct cs_etm_session;

enum cs_etm_format {
	CS_ETM_FORMAT_PERF,
	CS_ETM_FORMAT_PERF_PIPE, /* as `perf record -o -` writes it */
	CS_ETM_FORMAT_SIMPLEPERF,
	CS_ETM_FORMAT_SNAPSHOT,
	CS_ETM_FORMAT_RAW, /* a buffer of trace, and nothing else */
};

/* How the host looks for binaries. */
enum cs_etm_search {
	CS_ETM_SEARCH_SYMFS = 1 << 0,	/* the user gave --symfs */
	CS_ETM_SEARCH_VMLINUX = 1 << 1, /* the user gave --vmlinux */
	CS_ETM_SEARCH_KCORE = 1 << 2,	/* the recording has a kcore_dir */
};

enum cs_etm_engine {
	CS_ETM_ENGINE_NATIVE, /* where it applies, and OpenCSD for the rest */
	CS_ETM_ENGINE_OPENCSD,
};

enum cs_etm_branch_window {
	CS_ETM_WINDOW_LAST,  /* the latest taken branches */
	CS_ETM_WINDOW_FRESH, /* only those since the previous sample */
	CS_ETM_WINDOW_BRS,   /* the period counts taken branches; stacks are full and disjoint */
};

enum cs_etm_period_unit {
	CS_ETM_PERIOD_INSTRUCTIONS,
	CS_ETM_PERIOD_TICKS, /* of the trace clock */
};

/* Returns 0 to go on. Any other value stops decoding, and is returned to the caller. */
typedef int (*cs_etm_sample_fn)(void *context, const struct cs_etm_sample *sample);

struct cs_etm_session_opts {
	size_t size;

	void *context; /* for @on_sample and @wants */
	cs_etm_sample_fn on_sample;
	/* If set, only threads and CPUs that it accepts give samples. */
	bool (*wants)(void *context, int32_t pid, int32_t tid, int32_t cpu);
	void *image_context;
	cs_etm_open_image_fn open_image;

	uint64_t period;       /* of INSTRUCTIONS and CYCLES samples; 0 means 1 */
	uint64_t skip_samples; /* drops this many first samples, losses aside */
	/* Passes quickly over this many first instructions of the wanted threads. */
	uint64_t skip_instructions;
	uint32_t samples;	  /* the enum cs_etm_sample_type bits wanted */
	uint32_t branch_filter;	  /* if set, BRANCH samples need one of these enum cs_etm_flag */
	uint32_t branch_depth;	  /* of branch stacks; 0 for none */
	uint32_t callchain_depth; /* 0 for none */
	uint32_t jobs;		  /* threads that decode; 0 for as many as there are CPUs to use */
	enum cs_etm_period_unit period_unit;
	enum cs_etm_branch_window window;
	enum cs_etm_engine engine;
	bool count; /* keeps counts for cs_etm_session__counts(), and gives no samples */
	bool ignore_timestamps;	 /* orders and dates trace by its AUX records alone */
	bool timestamps_as_time; /* takes timestamps to be on the kernel's clock, whatever is said */
	bool no_guests;		 /* every exception level runs the host's code */
	enum cs_etm_format format; /* what the records came from, so that remedies fit it */
	uint64_t search;	   /* enum cs_etm_search bits, for the same purpose */

	/* Needed for CALL samples and for @count_calls. */
	void *functions_context;
	cs_etm_list_functions_fn list_functions;
	/* Without timestamps, CALL samples may leave out calls of fewer instructions than this. */
	uint32_t shortest_call;
	bool count_calls;  /* keeps the tree of cs_etm_session__call_node(), and gives no samples */
	bool follow_calls; /* sets each sample's @depth */
	bool times_jobs;   /* measures the totals' @job_time */
	bool reserved;	   /* false */

	/*
	 * For a host that only writes samples out: the workers then place them, build their stacks and
	 * encode them. @on_sample may be NULL. If not, it is shown some before they are encoded: at least
	 * each thread's first, and with branch stacks all up to its first that has one.
	 */
	void *output_context;
	/* As cs_etm_events__encode(), on several threads at once. The size is a multiple of 8. */
	size_t (*encode)(void *context, const struct cs_etm_sample *sample, void *record);
	/* Gets the records in order, on any one thread at a time. Returns as @on_sample does. */
	int (*write)(void *context, const void *records, size_t size);
};

enum cs_etm_count_type {
	CS_ETM_COUNT_RUN, /* instructions @from to @to, both included, with no taken branch inside */
	CS_ETM_COUNT_BRANCH, /* a taken branch instruction; exceptions and their returns are left out */
};

/* Ends are offsets in a binary. Where no binary is known it is NULL, and the end an address. */
struct cs_etm_count {
	enum cs_etm_count_type type;
	uint32_t flags; /* BRANCH: enum cs_etm_flag */
	const struct cs_etm_binary *from_binary, *to_binary;
	uint64_t from, to, count;
	uint32_t instructions; /* RUN: in one pass through it */
};

typedef int (*cs_etm_count_fn)(void *context, const struct cs_etm_count *count);

CS_ETM_BEGIN_DECLS

/* Fails with -EINVAL for options past the limits in api.h, and -E2BIG for unknown ones. */
CS_ETM_API int cs_etm_session__new(const struct cs_etm_session_opts *opts,
				   struct cs_etm_session **session);
CS_ETM_API void cs_etm_session__delete(struct cs_etm_session *session);

/* Why the last call failed, as a phrase for a person; "" if the errno says it all. */
CS_ETM_API const char *cs_etm_session__error(const struct cs_etm_session *session);

/* Declares an event, by its struct perf_event_attr and its sample IDs, before its records. */
CS_ETM_API int cs_etm_session__add_event(struct cs_etm_session *session, const void *attr,
					 size_t attr_size, const uint64_t *ids, size_t nr_ids);

/* Gives the build ID of a binary whose mappings carry none, as perf.data's header does. */
CS_ETM_API int cs_etm_session__add_build_id(struct cs_etm_session *session, const char *path,
					    const uint8_t *id, size_t id_size);

/*
 * Adds a whole, uncompressed perf record of any type; what is needed of it is copied. A record
 * too short for its type is skipped and counted. Unusable metadata is an error.
 */
CS_ETM_API int cs_etm_session__add_record(struct cs_etm_session *session, const void *record);

/*
 * Adds a PERF_RECORD_AUXTRACE, of whose payload @size bytes lie at @offset in @fd. They are read
 * with pread(), from any thread, so @fd must stay open until the session is deleted.
 */
CS_ETM_API int cs_etm_session__add_aux(struct cs_etm_session *session, const void *record, int fd,
				       uint64_t offset, uint64_t size);

/* The same for a payload in memory. It is copied, and the copy freed once it is decoded. */
CS_ETM_API int cs_etm_session__add_aux_bytes(struct cs_etm_session *session, const void *record,
					     const void *bytes, size_t size);

/*
 * Ends a round of records; with @last, the final one. It delivers the samples that were due, and
 * makes due what nothing that is still to come can precede. The last flush ends the last round too.
 */
CS_ETM_API int cs_etm_session__end_round(struct cs_etm_session *session, bool last);

/* Between rounds, only a record that is due may be advanced to. The host holds the others back. */
CS_ETM_API bool cs_etm_session__is_due(const struct cs_etm_session *session, const void *record);

/* The time of a record, samples included. 0 if it has none, or if records go in file order. */
CS_ETM_API uint64_t cs_etm_session__record_time(const struct cs_etm_session *session,
						const void *record);

/* Delivers the samples that come before @record. */
CS_ETM_API int cs_etm_session__advance(struct cs_etm_session *session, const void *record);

/*
 * Puts a copy of the host's own @records after the samples delivered so far, for the options' @write,
 * which has had all by the end of a flush. @size is a multiple of 8. @on_sample may call it.
 */
CS_ETM_API int cs_etm_session__write(struct cs_etm_session *session, const void *records,
				     size_t size);

/*
 * Delivers the samples of all the trace added so far. Unless @last is set, AUX records whose bytes
 * have not come yet wait for a later call.
 */
CS_ETM_API int cs_etm_session__flush(struct cs_etm_session *session, bool last);

/* After the last flush, visits what was counted. One run or branch may come several times. */
CS_ETM_API int cs_etm_session__counts(struct cs_etm_session *session, cs_etm_count_fn visit,
				      void *context);

/* After the last flush, a node of the call tree; NULL past the last. Callers come first. */
CS_ETM_API const struct cs_etm_call_node *cs_etm_session__call_node(struct cs_etm_session *session,
								    size_t index);

/* The address space of a thread at the record last advanced to. */
CS_ETM_API uint32_t cs_etm_session__space(struct cs_etm_session *session, int32_t pid, int32_t tid);

/* The binary mapped at @address in @space, and the @offset into it. NULL if there is none. */
CS_ETM_API const struct cs_etm_binary *cs_etm_session__locate(struct cs_etm_session *session,
							      uint32_t space, uint64_t address,
							      uint64_t *offset);

/* Copies up to @size bytes of the code at @address in @space. Returns how many. */
CS_ETM_API size_t cs_etm_session__read_code(struct cs_etm_session *session, uint32_t space,
					    uint64_t address, void *buffer, size_t size);

CS_ETM_END_DECLS

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Input that comes without perf's records: describe the trace units and the memory, add the trace,
 * and call cs_etm_session__flush(). Each struct is copied, and so is a path.
 */
#ifndef CS_ETM_MACHINE_H
#define CS_ETM_MACHINE_H

#include <cs-etm/report.h>

struct cs_etm_unit_opts {
	size_t size;
	enum cs_etm_protocol protocol;
	int32_t cpu;	   /* what its samples say; each unit has its own */
	uint32_t trace_id; /* of its bytes in frames */
	uint32_t sink;	   /* any number. Units may share a trace ID if their sinks differ */
	/* TRCCONFIGR and TRCIDRn. For ETMv3 and PTM: ETMCR, and ETMCCER and ETMIDR as idr0, idr1. */
	uint32_t config, idr0, idr1, idr2, idr8, authstatus, devarch;
	uint32_t timestamp_source; /* as in sysfs: 1 if it is the counter that the kernel reads */
	enum cs_etm_profile profile;
	uint32_t flags; /* none yet */
};

enum cs_etm_mapping_flag {
	/* The file has no layout of its own, so its binary says where offset 0 lay in memory. */
	CS_ETM_MAPPING_FLAT = 1 << 0,
};

/* Code that every CPU, thread and exception level sees. A later mapping lies over an earlier one. */
struct cs_etm_mapping_opts {
	size_t size;
	const char *path; /* names its binary; mappings of one ELF file share that */
	uint64_t address, length;
	uint64_t offset; /* of @address in the binary */
	/* If set, these @length bytes are the code, and the session's open_image is not asked. */
	const void *bytes;
	enum cs_etm_binary_kind kind; /* a KERNEL's offsets count from _text */
	uint32_t flags;		      /* enum cs_etm_mapping_flag */
};

enum cs_etm_framing {
	CS_ETM_FRAMING_DETECT,	/* MEMORY or PORT, as the first bytes suggest */
	CS_ETM_FRAMING_MEMORY,	/* frame after frame, as a sink stores them */
	CS_ETM_FRAMING_PORT,	/* frames and sync words, as a trace port sends them */
	CS_ETM_FRAMING_DSTREAM, /* the same, in the blocks that Arm's probes store */
	CS_ETM_FRAMING_NONE,	/* one unit's bytes, without frames */
};

enum cs_etm_trace_flag {
	/* Older bytes were overwritten: it ends with a whole frame, but need not start with one. */
	CS_ETM_TRACE_WRAPPED = 1 << 0,
	/* It goes on where the last trace of this CPU stopped, with no flush in between. */
	CS_ETM_TRACE_CONTINUES = 1 << 1,
};

/* One buffer of trace, which is decoded afresh from its first sync point. */
struct cs_etm_trace_opts {
	size_t size;
	const void *bytes; /* NULL if they lie at @offset in @fd, to be read with pread() */
	uint64_t offset, length;
	int fd;
	int32_t cpu; /* whose trace it is; for frames, any CPU that writes to its sink */
	enum cs_etm_framing framing;
	uint32_t flags; /* enum cs_etm_trace_flag */
};

CS_ETM_BEGIN_DECLS

/*
 * Fails with -EEXIST for a second unit of one CPU. Of a CS_ETM_PROTOCOL_OTHER only the trace ID and
 * the sink are read: its bytes are passed over, and are no loss.
 */
CS_ETM_API int cs_etm_session__add_unit(struct cs_etm_session *session,
					const struct cs_etm_unit_opts *opts);

/* For these two, @bytes and @fd must stay valid until the session is deleted. */
CS_ETM_API int cs_etm_session__add_mapping(struct cs_etm_session *session,
					   const struct cs_etm_mapping_opts *opts);
CS_ETM_API int cs_etm_session__add_trace(struct cs_etm_session *session,
					 const struct cs_etm_trace_opts *opts);

CS_ETM_END_DECLS

#endif

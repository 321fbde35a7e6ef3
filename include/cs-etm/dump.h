/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of a recording as text, worded as `perf report -D` words them. */
#ifndef CS_ETM_DUMP_H
#define CS_ETM_DUMP_H

#include <cs-etm/session.h>

enum cs_etm_dump_line_type {
	CS_ETM_DUMP_HEADING, /* starts the bytes of one AUX record; perf leaves a line before it */
	CS_ETM_DUMP_PACKET,  /* perf indents it by a tab */
};

struct cs_etm_dump_line {
	enum cs_etm_dump_line_type type;
	int32_t cpu;	  /* of the packet's trace unit, or of the buffer; -1 if unknown */
	const char *text; /* without a newline; valid during the call */
};

/* Returns 0 to go on. Any other value stops the dump, and is returned to the caller. */
typedef int (*cs_etm_dump_fn)(void *context, const struct cs_etm_dump_line *line);

struct cs_etm_dump_opts {
	size_t size;
	void *context;
	cs_etm_dump_fn on_line;
	/* If set, only trace units that it accepts are listed. */
	bool (*wants)(void *context, int32_t cpu, uint32_t trace_id);
};

CS_ETM_BEGIN_DECLS

/*
 * Lists the packets in the buffer of @record, a PERF_RECORD_AUXTRACE that has been added, or in
 * every buffer if @record is NULL. Add the AUX records first: they tell where the trace in a
 * buffer restarts. It needs no binary and no flush, and takes time in proportion to what it lists.
 */
CS_ETM_API int cs_etm_session__dump(struct cs_etm_session *session, const void *record,
				    const struct cs_etm_dump_opts *opts);

CS_ETM_END_DECLS

#endif

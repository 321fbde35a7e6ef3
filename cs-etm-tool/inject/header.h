/* SPDX-License-Identifier: GPL-2.0 */
/* All of an injected perf.data but its records: the events, old and new, and the features. */
#ifndef CS_ETM_TOOL_INJECT_HEADER_H
#define CS_ETM_TOOL_INJECT_HEADER_H

#include <cs-etm/events.h>

#include "cs-etm-tool/inject/writer.h"

struct header_event {
	/* Cut to what perf 6.1 knows, as it refuses more; the rest only configures hardware. */
	union {
		struct perf_event_attr attr;
		uint8_t bytes[PERF_ATTR_SIZE_VER7];
	};
	const uint64_t *ids;
	size_t nr_ids;
	uint64_t spare_id; /* for a recorded event that has none */
	char name[256];
};

/* Start with a zeroed one, and set @itrace if samples are to get stacks. */
struct header {
	struct cs_etm_itrace itrace;
	const struct cs_etm_recording *recording;
	struct cs_etm_events *synthesized;
	struct header_event *events; /* the recorded ones first, in their order */
	size_t nr_events;
	/* The recorded events lack PERF_SAMPLE_IDENTIFIER, so it must be added to their records. */
	bool adds_identifiers;
	bool has_data_addresses; /* some recorded event samples them */
	bool piped;
	struct perf_file_header file;
};

int header__init(struct header *header, struct cs_etm_recording *recording,
		 const struct cs_etm_session_opts *opts);
void header__exit(struct header *header);

/* Writes what comes before the records. An output that is written in place gets a pipe's layout. */
void header__begin(struct header *header, struct writer *writer);

/* Writes what comes after them, and flushes. */
void header__end(struct header *header, struct writer *writer);

#endif

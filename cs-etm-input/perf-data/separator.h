/* SPDX-License-Identifier: GPL-2.0 */
/*
 * llvm-profgen reads `perf script` text, and guesses its kind from a process's first branch stack.
 * A sample with an empty stack just before that one looks like a call chain, and the profile then
 * comes out empty. A mapping between the two prevents this, so the latest is written again there,
 * which changes nothing for any other reader.
 */
#ifndef CS_ETM_INPUT_PERF_DATA_SEPARATOR_H
#define CS_ETM_INPUT_PERF_DATA_SEPARATOR_H

#include "cs-etm-base/map.h"
#include "cs-etm-base/perf-sample.h"

/* A zeroed one is ready. */
struct separator {
	struct map mappings; /* by pid: a copy of its latest mapping before its first stack */
	struct map finished; /* the pids that have had a stack */
	uint32_t latest_pid; /* of @mappings */
	bool needed;	     /* a sample with an empty stack has been written */
};

/* See cs_etm_events__separate(). Both return 0 or -ENOMEM. */
int separator__note_record(struct separator *separator, const void *record,
			   const struct perf_event_attr *attr);
int separator__note_sample(struct separator *separator, const struct cs_etm_sample *sample,
			   const void **record);

void separator__free(struct separator *separator);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* --itrace=L and G: writes the recording's own samples with stacks from the trace. */
#ifndef CS_ETM_TOOL_INJECT_HISTORY_H
#define CS_ETM_TOOL_INJECT_HISTORY_H

#include "cs-etm-tool/decoding.h"
#include "cs-etm-tool/inject/header.h"

/* A zeroed one does nothing. */
struct history_writer {
	struct cs_etm_session *session; /* NULL without those letters */
	struct cs_etm_session *second;	/* the same, unless it is the decoding's own */
	void *record;
	uint64_t nr_samples;
};

static inline bool wants_history(const struct cs_etm_itrace *itrace)
{
	return itrace->add_branches || itrace->add_callchain;
}

/* As decoding__start(). Stacks are found ahead of their time, so other samples take a second session. */
int history_writer__start(struct history_writer *history, struct decoding *decoding,
			  const struct cs_etm_session_opts *opts,
			  const struct cs_etm_itrace *itrace);

/* Writes a PERF_RECORD_SAMPLE through @output. Returns as a cs_etm_record_fn. */
int history_writer__write(struct history_writer *history, const struct cs_etm_record *record,
			  const struct header *header, struct cs_etm_session *output);

/* Says how many samples got no stacks, if any did not. */
void history_writer__report(const struct history_writer *history);
void history_writer__exit(struct history_writer *history);

#endif

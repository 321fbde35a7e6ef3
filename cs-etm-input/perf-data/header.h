/* SPDX-License-Identifier: GPL-2.0 */
/* Everything in perf.data but its records: a file's header, or what stands in for it in a pipe. */
#ifndef CS_ETM_INPUT_PERF_DATA_HEADER_H
#define CS_ETM_INPUT_PERF_DATA_HEADER_H

#include "cs-etm-input/recording.h"

/* Reads the events and the feature sections, as they are, and finds where the records lie. */
int perf_header__read(struct cs_etm_recording *recording);

/* The same for the first @size bytes of the recording's live pipe. */
int perf_header__read_live(struct cs_etm_recording *recording, uint64_t size);

/* These take what they can from the feature sections. */
int perf_header__read_build_ids(struct cs_etm_recording *recording);
void perf_header__read_event_names(struct cs_etm_recording *recording);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The one reader of perf's records. */
#ifndef CS_ETM_INPUT_PERF_DATA_WALKER_H
#define CS_ETM_INPUT_PERF_DATA_WALKER_H

#include "cs-etm-input/recording.h"

/*
 * Visits every record in @records, with compressed ones unpacked, until @visit returns other than
 * 0. Damage is skipped, with a warning in @recording.
 */
int walk_records(struct cs_etm_recording *recording, const struct record_range *records,
		 cs_etm_record_fn visit, void *context);

/* As walk_records() of the recording's file, less those that stand in for a pipe's header. */
int walk_data_records(struct cs_etm_recording *recording, cs_etm_record_fn visit, void *context);

#endif

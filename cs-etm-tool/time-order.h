/* SPDX-License-Identifier: GPL-2.0 */
/* perf.data holds each CPU's records in turn. This merges them again. */
#ifndef CS_ETM_TOOL_TIME_ORDER_H
#define CS_ETM_TOOL_TIME_ORDER_H

#include "cs-etm-tool/decoding.h"

typedef bool wants_record_fn(void *context, uint32_t type);

/*
 * Visits the wanted records in time order where they have times, and otherwise in file order, advancing
 * the session to each first. Returns what stopped the walk, unreported.
 */
int decoding__replay(struct decoding *decoding, wants_record_fn *wants, cs_etm_record_fn visit,
		     void *context);

#endif

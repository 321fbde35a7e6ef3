/* SPDX-License-Identifier: GPL-2.0 */
/* What a perf.data file of a capture's samples needs besides them. No session reads any of it. */
#ifndef CS_ETM_INPUT_CAPTURE_PERF_VIEW_H
#define CS_ETM_INPUT_CAPTURE_PERF_VIEW_H

#include "cs-etm-input/recording.h"

/* Gives @recording an event, header features, and a record for each mapping of its capture. */
int perf_view__add(struct cs_etm_recording *recording);

#endif

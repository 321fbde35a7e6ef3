/* SPDX-License-Identifier: GPL-2.0 */
/* Recordings that perf did not make. Each is turned into the records that perf would have written. */
#ifndef CS_ETM_INPUT_FOREIGN_FOREIGN_H
#define CS_ETM_INPUT_FOREIGN_FOREIGN_H

#include "cs-etm-input/recording.h"

/* Both follow perf_header__read(). Translating reads the build IDs and event names too. */
bool simpleperf__detect(const struct cs_etm_recording *recording);
int simpleperf__translate(struct cs_etm_recording *recording);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_INPUT_CAPTURE_RAW_H
#define CS_ETM_INPUT_CAPTURE_RAW_H

#include "cs-etm-input/recording.h"

/* Gives the capture of @recording, which has its memory, the units and buffers of its file. */
int raw__load(struct cs_etm_recording *recording);

#endif

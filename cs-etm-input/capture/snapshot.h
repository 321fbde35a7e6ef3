/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An Arm debug and trace snapshot. Its snapshot.ini lists a file for each device, and names one
 * more that says which source traced which core into which buffer.
 */
#ifndef CS_ETM_INPUT_CAPTURE_SNAPSHOT_H
#define CS_ETM_INPUT_CAPTURE_SNAPSHOT_H

#include "cs-etm-input/recording.h"

bool snapshot__detect(const char *directory);

/* Fills the capture of @recording from its directory. */
int snapshot__load(struct cs_etm_recording *recording);

#endif

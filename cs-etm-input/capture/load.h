/* SPDX-License-Identifier: GPL-2.0 */
/* Opens a recording that is a capture. */
#ifndef CS_ETM_INPUT_CAPTURE_LOAD_H
#define CS_ETM_INPUT_CAPTURE_LOAD_H

#include "cs-etm-input/recording.h"

/* Whether @opts say that the input is a raw buffer. */
bool recording_opts__ask_for_raw(const struct cs_etm_recording_opts *opts);

/* Reads the raw buffer in @fd, which it takes over. */
int capture__load_raw(struct cs_etm_recording *recording, int fd);

/* Reads the snapshot in the recording's directory. */
int capture__load_snapshot(struct cs_etm_recording *recording);

/* For input that is no capture: fails if any option for one was given. */
int capture__refuse_opts(struct cs_etm_recording *recording);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_LOCATE_H
#define CS_ETM_TOOL_LOCATE_H

#include <cs-etm/recording.h>

#include "cs-etm-tool/profile/profile.h"

/*
 * Looks for the file of a binary that only counts files named, where a recording would have.
 * Finding none is no failure.
 */
int profile_binary__locate(struct profile_binary *binary, const struct cs_etm_recording_opts *opts);

#endif

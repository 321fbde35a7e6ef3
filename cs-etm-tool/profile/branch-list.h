/* SPDX-License-Identifier: GPL-2.0 */
/* From simpleperf's branch list into a profile. */
#ifndef CS_ETM_TOOL_PROFILE_BRANCH_LIST_H
#define CS_ETM_TOOL_PROFILE_BRANCH_LIST_H

#include "cs-etm-tool/decoding.h"
#include "cs-etm-tool/profile/profile.h"

bool recording_has_branch_list(const struct cs_etm_recording *recording);

/* Adds the list of an open recording. Tells the user what it left out, and of any failure. */
int branch_list__count(struct decoding *decoding, struct profile *profile);

#endif

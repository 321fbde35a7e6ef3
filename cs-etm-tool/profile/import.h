/* SPDX-License-Identifier: GPL-2.0 */
/* From what a session knows into a profile. */
#ifndef CS_ETM_TOOL_IMPORT_H
#define CS_ETM_TOOL_IMPORT_H

#include <cs-etm/session.h>

#include "cs-etm-tool/profile/profile.h"

/* As profile__binary(); if the recording gives no build ID, that of the file found is used. */
struct profile_binary *import_binary(struct profile *profile, const struct cs_etm_binary *binary);

/* Adds the counts of a flushed session, and the names of the binaries that it could not read. */
int import_counts(struct profile *profile, struct cs_etm_session *session, unsigned int quality);

#endif

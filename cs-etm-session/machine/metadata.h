/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the trace units out of perf's AUXTRACE_INFO record. */
#ifndef CS_ETM_SESSION_MACHINE_METADATA_H
#define CS_ETM_SESSION_MACHINE_METADATA_H

#include "cs-etm-session/machine/units.h"

/* Returns 0, -ENOMEM, or -EBADMSG with what is wrong in @why. */
int units__read_metadata(struct units *units, const uint8_t *record, size_t size, const char **why);

#endif

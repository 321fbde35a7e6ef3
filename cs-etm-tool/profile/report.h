/* SPDX-License-Identifier: GPL-2.0 */
/* The hottest binaries and functions. */
#ifndef CS_ETM_TOOL_REPORT_H
#define CS_ETM_TOOL_REPORT_H

#include "cs-etm-tool/profile/format.h"

struct rank {
	const struct profile_binary *binary;
	uint64_t instructions;
};

typedef ARRAY(struct rank) ranking;

/* Fills an empty @ranks with the binaries that ran, hottest first. It stays empty on failure. */
int rank_binaries(const struct profile *profile, ranking *ranks);

/* What is written when no format is asked for. */
extern const struct format report_format;

#endif

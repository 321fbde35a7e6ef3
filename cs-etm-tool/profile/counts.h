/* SPDX-License-Identifier: GPL-2.0 */
/* The counts file, which holds a whole profile. Documentation/cs-etm-counts.5 defines it. */
#ifndef CS_ETM_TOOL_COUNTS_H
#define CS_ETM_TOOL_COUNTS_H

#include <stdio.h>

#include "cs-etm-tool/profile/profile.h"

#define COUNTS_MAGIC "CSETMCNT"
#define COUNTS_MAGIC_SIZE 8
#define COUNTS_VERSION 1

/* Little-endian. A zlib stream follows. */
struct counts_header {
	char magic[COUNTS_MAGIC_SIZE];
	uint32_t version;
	uint32_t payload_size;
};

enum counts_record {
	COUNTS_BINARY = 1,
	COUNTS_RUNS,
	COUNTS_BRANCHES,
	COUNTS_ENTRIES,
	COUNTS_EXITS,
};

/* The most that a stream may unpack to, so that a small file cannot claim much memory. */
static inline uint64_t counts_payload_limit(uint64_t stream_size)
{
	return 32 * stream_size;
}

/* Writes a settled @profile; if @only is set, just the counts of that binary. */
int counts__write(const struct profile *profile, const struct profile_binary *only, FILE *out);

/*
 * Adds a counts file, or several joined end to end, to @profile. Fails with -EBADMSG and a phrase
 * in @why if it cannot be read; @profile may then hold a part of it.
 */
int counts__read(struct profile *profile, const uint8_t *bytes, size_t size, const char **why);

#endif

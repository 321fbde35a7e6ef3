/* SPDX-License-Identifier: GPL-2.0 */
/* Makes one set of counts of all the workers', by binary and offset, and has the workers do it. */
#ifndef CS_ETM_SESSION_SCHEDULE_COUNT_MERGE_H
#define CS_ETM_SESSION_SCHEDULE_COUNT_MERGE_H

#include "cs-etm-session/schedule/workers.h"

/*
 * Moves @rest and the counts of @workers, which are idle, to the end of @located. There a key has
 * offsets in place of addresses, and binaries in place of views. Returns 0 or -ENOMEM.
 */
int workers__merge_counts(struct workers *workers, struct tally *rest, struct tally *located);

/* What an entry of @located says. */
struct cs_etm_count located_count(const struct count_entry *entry, enum cs_etm_count_type type,
				  const struct binaries *binaries);

#endif

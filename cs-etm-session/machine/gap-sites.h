/* SPDX-License-Identifier: GPL-2.0 */
/* The places in the code at which trace was lost, and what they say of the binaries. */
#ifndef CS_ETM_SESSION_MACHINE_GAP_SITES_H
#define CS_ETM_SESSION_MACHINE_GAP_SITES_H

#include <cs-etm/report.h>

#include "cs-etm-session/machine/binaries.h"

struct gap_site {
	struct cs_etm_gap_site info;
	struct binary *binary;
	uint64_t contradictions; /* of its gaps, those that speak against the binary */
};

/* A zeroed one has none. */
struct gap_sites {
	ARRAY(struct gap_site *) all;
	struct map by_place;
	bool sorted;
	uint64_t nr_malformed; /* gaps at packets that fit no code at all */
};

/* The site that @like describes, made if it is new. It never moves. NULL if memory ran out. */
struct gap_site *gap_sites__intern(struct gap_sites *sites, const struct gap_site *like);

/* By the bytes that they cost, the most first. NULL past the last. */
const struct cs_etm_gap_site *gap_sites__at(struct gap_sites *sites, size_t index);

/*
 * Finds the files that nothing vouched for and that the trace kept contradicting, and takes them for
 * other builds. Their gaps move from @from to @to. Returns 0 or -ENOMEM.
 */
int gap_sites__blame_binaries(struct gap_sites *sites, const struct cs_etm_totals *totals,
			      struct cs_etm_loss *from, struct cs_etm_loss *to);

void gap_sites__free(struct gap_sites *sites);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up runs and branches that come one at a time, as addresses, and weeds out false runs. */
#ifndef CS_ETM_TOOL_TALLY_H
#define CS_ETM_TOOL_TALLY_H

#include <cs-etm/session.h>

#include "cs-etm-tool/profile/profile.h"

/* An address, and a number for the binary and offset behind it: from 1, or 0 if there are none. */
struct spot {
	uint64_t address;
	size_t site;
};

struct tally_site {
	struct tally_binary *binary;
	uint64_t offset;
};

/* Set @session and @profile, and zero the rest. */
struct tally {
	struct cs_etm_session *session;
	struct profile *profile;

	struct map binaries;	 /* a session's binary's index -> struct tally_binary */
	struct map site_numbers; /* (that index, offset) -> site */
	ARRAY(struct tally_site) sites;
	struct map runs;	   /* (site, site) -> count */
	struct map branch_numbers; /* (site, site) -> place in @branches, from 1 */
	profile_branches branches;
};

int tally__spot(struct tally *tally, uint32_t space, uint64_t address, struct spot *spot);

/* Fails with -ERANGE if no such run can have happened, and -ENOENT if it is in no known binary. */
int tally__run(struct tally *tally, uint32_t space, struct spot first, struct spot last);

int tally__branch(struct tally *tally, struct spot from, struct spot to, uint32_t flags,
		  bool mispredicted);

/* Adds the sums to the profile. */
int tally__finish(struct tally *tally);

void tally__free(struct tally *tally);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Adds up the runs and branches of branch stacks, which come as addresses, and weeds out false runs. */
#ifndef CS_ETM_TOOL_STACK_SUMS_H
#define CS_ETM_TOOL_STACK_SUMS_H

#include <cs-etm/session.h>

#include "cs-etm-tool/profile/profile.h"

/* An address, and a number for the binary and offset behind it: from 1, or 0 if there are none. */
struct located {
	uint64_t address;
	size_t site;
};

struct site {
	struct sampled_binary *binary;
	uint64_t offset;
};

struct sum {
	double count, mispredicted;
	uint32_t flags;
	bool impossible; /* a run that contradicts the code */
};

/* Set @session and @profile, and zero the rest. */
struct stack_sums {
	struct cs_etm_session *session;
	struct profile *profile;

	struct map binaries;	 /* a session's binary's index -> struct sampled_binary */
	struct map site_numbers; /* (that index, offset) -> site */
	ARRAY(struct site) sites;
	struct map runs, branches; /* (site, site) -> place in @sums, from 1 */
	ARRAY(struct sum) sums;
};

int stack_sums__locate(struct stack_sums *sums, uint32_t space, uint64_t address,
		       struct located *located);

/* The instructions from @first to @last, both included; 0 if no run can be so. */
uint64_t straight_length(uint64_t first, uint64_t last);

/* Fails with -ERANGE if no such run can have happened, and -ENOENT if it is in no known binary. */
int stack_sums__add_run(struct stack_sums *sums, uint32_t space, struct located first,
			struct located last, double weight);

int stack_sums__add_branch(struct stack_sums *sums, struct located from, struct located to,
			   uint32_t flags, bool mispredicted, double weight);

/* Adds the sums to the profile, rounded. */
int stack_sums__finish(struct stack_sums *sums);

void stack_sums__free(struct stack_sums *sums);

#endif

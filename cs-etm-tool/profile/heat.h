/* SPDX-License-Identifier: GPL-2.0 */
/* How often each address of a binary ran: what the source-level formats start from. */
#ifndef CS_ETM_TOOL_HEAT_H
#define CS_ETM_TOOL_HEAT_H

#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/symbols/source.h"

#define HEAT_ELSEWHERE UINT64_MAX /* the end of a branch that lies outside the binary */

/* Every byte from @start up to the next step's ran @count times. The last step's count is 0. */
struct heat_step {
	uint64_t start, count;
};

struct heat_branch {
	uint64_t from, to, count;
	uint32_t flags; /* enum cs_etm_flag; 0 if unknown */
};

/* Addresses are the program's. Both arrays are sorted by their first member. */
struct heat {
	struct program *program;
	ARRAY(struct heat_step) steps;
	ARRAY(struct heat_branch) branches;
};

/* Of a range of addresses: the highest count in it, and the sum of the counts of its bytes. */
struct heat_sum {
	uint64_t max, weight;
};

/* Opens the job's binary with its line tables, and runs @write. Tells the user of a failure. */
int heat__write(struct format_job *job,
		int (*write)(struct format_job *job, const struct heat *heat));

struct heat_sum heat__over(const struct heat *heat, uint64_t start, uint64_t end);
uint64_t heat__at(const struct heat *heat, uint64_t address);

/* How often the branch at @address was taken. */
uint64_t heat__taken(const struct heat *heat, uint64_t address);

/* The function, not inlined, whose entry @branch goes to. NULL if it goes anywhere else. */
const struct source_function *heat__callee(const struct heat *heat,
					   const struct heat_branch *branch);

/* Whether @branch only takes @callee back to its own start, as a loop does. */
bool heat__is_loop(const struct heat *heat, const struct heat_branch *branch,
		   const struct source_function *callee);

/* Says that no code with line tables ran, and returns -ENODATA. */
int heat__fail_empty(const struct heat *heat);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* How often each address of a binary ran: what the source-level formats start from. */
#ifndef CS_ETM_TOOL_HEAT_H
#define CS_ETM_TOOL_HEAT_H

#include "cs-etm-tool/profile/profile.h"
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
	double outside; /* instructions that ran where the file has nothing */
};

/* Fills a zeroed @heat with the counts of @binary, whose file is @program. Free it either way. */
int heat__build(struct heat *heat, struct program *program, const struct profile_binary *binary);
void heat__free(struct heat *heat);

uint64_t heat__at(const struct heat *heat, uint64_t address);

/* The highest count from @start up to @end. */
uint64_t heat__most(const struct heat *heat, uint64_t start, uint64_t end);

/* False for x86, where only an instruction's first byte is known to have run. */
bool heat__knows_sizes(const struct heat *heat);

/* The address of the instruction after the one at @address. */
uint64_t heat__after(const struct heat *heat, uint64_t address);

/* Whether there is a test or a call among the instructions from @start up to @end. */
bool heat__holds_branch(const struct heat *heat, uint64_t start, uint64_t end);

/* The conditional A64 branch that ends the straight code from @address, or HEAT_ELSEWHERE. */
uint64_t heat__next_test(const struct heat *heat, uint64_t address);

/* False if the instruction before @address is known never to go on to it. */
bool heat__falls_into(const struct heat *heat, uint64_t address);

/* How often the branch at @address was taken. */
uint64_t heat__taken(const struct heat *heat, uint64_t address);

/* The function, not inlined, whose entry @branch goes to. NULL if it goes anywhere else. */
const struct source_function *heat__callee(const struct heat *heat,
					   const struct heat_branch *branch);

/* Whether @branch only takes @callee back to its own start, as a loop does. */
bool heat__is_loop(const struct heat *heat, const struct heat_branch *branch,
		   const struct source_function *callee);

#endif

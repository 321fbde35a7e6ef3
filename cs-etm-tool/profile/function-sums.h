/* SPDX-License-Identifier: GPL-2.0 */
/* A binary's counts, added up by function symbol. */
#ifndef CS_ETM_TOOL_FUNCTION_SUMS_H
#define CS_ETM_TOOL_FUNCTION_SUMS_H

#include "cs-etm-tool/profile/profile.h"
#include "cs-etm-tool/symbols/program.h"

enum measure {
	MEASURE_INSTRUCTIONS,
	MEASURE_BRANCHES, /* taken from the function, calls and returns included */
	MEASURE_CALLS,	  /* to it, tail calls included */
	NR_MEASURES
};

struct function_sum {
	const struct symbol *symbol; /* NULL for all the code that has none */
	uint64_t counts[NR_MEASURES];
};

/* One for each of the program's symbols, in their order, and then one for code without. */
typedef ARRAY(struct function_sum) function_sums;

/* Fills an empty @sums. @program, the file of @binary, may be NULL. */
int function_sums__add_up(function_sums *sums, const struct profile_binary *binary,
			  struct program *program);

/* The sum for the function that holds @offset. */
struct function_sum *function_sums__at(const function_sums *sums, struct program *program,
				       uint64_t offset);

/* The length of @name without the suffix of a clone or a part, such as ".isra.0" or ".cold". */
size_t function_stem(const char *name);

#endif

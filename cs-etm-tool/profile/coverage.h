/* SPDX-License-Identifier: GPL-2.0 */
/* Every line, function and conditional branch in a binary's line tables, and how often it ran. */
#ifndef CS_ETM_TOOL_COVERAGE_H
#define CS_ETM_TOOL_COVERAGE_H

#include "cs-etm-tool/profile/heat.h"

struct covered_line {
	uint64_t line, count;
	/* Private. */
	uint64_t definition; /* of its function; 0 if none is known */
	uint64_t witnesses;  /* copies of the function that ran, and that have the line */
	bool in_doubt, is_statement;
};

struct covered_function {
	const char *name;
	uint64_t line, calls;
	bool has_namesake; /* at an earlier line: DWARF gives local C++ functions only short names */
	bool ran;	   /* private */
};

struct covered_branch {
	uint64_t line, address, taken, not_taken;
};

/* Each list is sorted by line. Lines and functions come once, with all their copies added up. */
struct covered_file {
	ARRAY(struct covered_line) lines;
	ARRAY(struct covered_function) functions;
	ARRAY(struct covered_branch) branches;
	char path[];
};

struct coverage {
	ARRAY(struct covered_file *) files; /* by path */
};

/* Tells the user of a failure, such as that no line ran. Free @coverage either way. */
int coverage__build(struct coverage *coverage, const struct heat *heat);
void coverage__free(struct coverage *coverage);

#endif

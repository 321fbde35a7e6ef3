/* SPDX-License-Identifier: GPL-2.0 */
/* The coverage of one source file. */
#ifndef CS_ETM_TOOL_COVERED_FILE_H
#define CS_ETM_TOOL_COVERED_FILE_H

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"

struct covered_line {
	uint64_t line, count;
	/* For settling. */
	uint64_t definition; /* of its function; 0 if none is known */
	uint64_t witnesses;  /* copies of the function that ran, and that have the line */
	bool in_doubt, is_statement;
};

struct covered_function {
	const char *name;
	uint64_t line, calls;
	bool has_namesake; /* at an earlier line: DWARF gives local C++ functions only short names */
	bool ran;	   /* for settling */
};

struct covered_branch {
	uint64_t line, address, taken, not_taken;
};

struct covered_file {
	ARRAY(struct covered_line) lines;
	ARRAY(struct covered_function) functions;
	ARRAY(struct covered_branch) branches;
	char path[];
};

/*
 * Sorts each list by line, adds up the copies of lines and functions, and leaves out what cannot be
 * judged or would not agree. @nr_ran gives, by definition, how many copies of a function ran.
 */
int covered_file__settle(struct covered_file *file, const struct map *nr_ran);

#endif

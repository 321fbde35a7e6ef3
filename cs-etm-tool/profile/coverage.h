/* SPDX-License-Identifier: GPL-2.0 */
/* The lines, functions and conditional branches in a binary's line tables, and how often they ran. */
#ifndef CS_ETM_TOOL_COVERAGE_H
#define CS_ETM_TOOL_COVERAGE_H

#include "cs-etm-tool/profile/covered-file.h"
#include "cs-etm-tool/profile/heat.h"

struct coverage {
	ARRAY(struct covered_file *) files; /* by path */
};

/* Tells the user of a failure, such as that no line ran. Free @coverage either way. */
int coverage__build(struct coverage *coverage, const struct heat *heat);
void coverage__free(struct coverage *coverage);

#endif

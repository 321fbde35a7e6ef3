/* SPDX-License-Identifier: GPL-2.0 */
/* What share of a binary's executed instructions reaches a profile, and why the rest does not. */
#ifndef CS_ETM_TOOL_REACH_H
#define CS_ETM_TOOL_REACH_H

#include "cs-etm-tool/profile/heat.h"

/* What a format must know of an instruction. */
enum reach_need {
	REACH_NEEDS_LINES,
	REACH_NEEDS_FUNCTIONS, /* too, and the line where each starts */
};

enum reach_fate {
	REACH_PROFILE,
	/* No compiler would have a use for these. */
	REACH_RUNTIME,
	REACH_ASSEMBLY,
	REACH_NO_FUNCTION,
	/* These are shortfalls. */
	REACH_OUTSIDE_FILE,
	REACH_NO_LINES,
	REACH_NO_DWO,
	REACH_NO_FIRST_LINES,
	REACH_NO_SYMBOL,
	NR_REACH_FATES
};

/* A zeroed one says that everything reached the profile. */
struct reach {
	double shares[NR_REACH_FATES]; /* in any one unit */
	/* The function or file that ran most at one place, and how much. */
	struct {
		char name[160];
		double share;
	} examples[NR_REACH_FATES];
};

void reach__measure(struct reach *reach, const struct heat *heat, enum reach_need needs);
bool reach__falls_short(const struct reach *reach);

/* Tells the user the share of the binary @path that arrived, and what reach__explain() does. */
void reach__tell(const struct reach *reach, const char *path);

/* Tells the user of each share that did not arrive, and of its remedy. */
void reach__explain(const struct reach *reach);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the branch stacks of `perf record -b`, or of an injected file. */
#ifndef CS_ETM_TOOL_STACKS_H
#define CS_ETM_TOOL_STACKS_H

#include "cs-etm-tool/decoding.h"
#include "cs-etm-tool/profile/profile.h"

/* A range lies between two neighbouring entries of a stack. */
struct stack_totals {
	uint64_t samples;
	uint64_t bad_samples;	   /* too short for their layout */
	uint64_t filtered_samples; /* of events that leave some taken branches out */
	uint64_t ranges;
	uint64_t impossible_ranges;
	uint64_t unplaced_ranges; /* in no known binary */
};

/* Whether any event of @recording has branch stacks. */
bool recording_has_stacks(const struct cs_etm_recording *recording);

/* Adds the stacks of a started @decoding to @profile, and sets @totals. Reports a failure. */
int stacks__count(struct decoding *decoding, struct profile *profile, struct stack_totals *totals);

/* Tells the user what was dropped from the input @name, if anything. */
void stack_totals__report(const struct stack_totals *totals, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inputs of `cs-etm profile`: recordings with trace or with branch stacks, and counts files.
 * Each function tells the user of any failure but -ENOMEM.
 */
#ifndef CS_ETM_TOOL_INPUTS_H
#define CS_ETM_TOOL_INPUTS_H

#include "cs-etm-tool/decoding.h"
#include "cs-etm-tool/profile/choice.h"
#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/profile/stacks.h"

struct profile_inputs {
	const struct options *options;
	struct choice choice;
	/* The last recording stays open, so that its losses can be told after the result. */
	struct decoding last;
	enum {
		NOTHING_TO_TELL,
		TELL_OF_TRACE,
		TELL_OF_STACKS
	} pending;
	struct stack_totals stacks;
};

static inline struct debug_paths profile_debug_paths(const struct options *options)
{
	return (struct debug_paths){ .symfs = options->recording.symfs,
				     .buildid_dir = options->recording.buildid_dir };
}

/* Adds all inputs to @profile, settles it, and looks for the files of the binaries chosen. */
int profile_inputs__count(struct profile_inputs *inputs, struct profile *profile);

/* See format_job__decode(). */
int profile_inputs__decode(struct profile_inputs *inputs, const struct format_decoder *decoder);

/* Tells what the last input lost, and closes it. */
void profile_inputs__finish(struct profile_inputs *inputs);

#endif

// SPDX-License-Identifier: GPL-2.0
/* BOLT's pre-aggregated profile, in link addresses. */
#include <inttypes.h>

#include "cs-etm-tool/profile/placed.h"

/* An address in some other binary. */
#define OUTSIDE "X:0"

/* BOLT reads counts as signed. */
static uint64_t capped(uint64_t count)
{
	return min_u64(count, INT64_MAX);
}

static void print_counts(FILE *out, const struct profile_branch *branch)
{
	fprintf(out, " %" PRIu64 " %" PRIu64 "\n", capped(branch->count),
		capped(branch->mispredicted));
}

/*
 * BOLT ignores returns. Where a call ends a basic block, it learns that the call came back only
 * from an `f` line, which is a run entered from another function.
 */
static void print_returns(FILE *out, const profile_branches *branches)
{
	array_for_each(branch, branches)
		if (branch->flags & CS_ETM_FLAG_RETURN)
			fprintf(out, "f %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", branch->to,
				branch->to, capped(branch->count));
}

static void print_bolt(FILE *out, const struct profile_binary *placed)
{
	array_for_each(branch, &placed->branches) {
		fprintf(out, "B %" PRIx64 " %" PRIx64, branch->from, branch->to);
		print_counts(out, branch);
	}
	array_for_each(branch, &placed->entries) {
		fprintf(out, "B " OUTSIDE " %" PRIx64, branch->to);
		print_counts(out, branch);
	}
	array_for_each(branch, &placed->exits) {
		fprintf(out, "B %" PRIx64 " " OUTSIDE, branch->from);
		print_counts(out, branch);
	}
	array_for_each(run, &placed->runs)
		fprintf(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", run->from, run->to,
			capped(run->count));
	print_returns(out, &placed->branches);
	print_returns(out, &placed->entries);
}

static int write_bolt(struct format_job *job)
{
	struct profile_binary placed = {};
	struct program *program;
	int err = format_job__open_program(job, &program);

	if (err)
		return err;
	err = place_counts(job, place_in_program, program, &placed);
	if (!err)
		print_bolt(job->out, &placed);
	profile_binary__clear(&placed);
	program__close(program);
	return err;
}

PROFILE_FORMAT(bolt) = {
	.name = "bolt",
	.summary = "pre-aggregated text for perf2bolt -pa",
	.source = FORMAT_ONE_BINARY,
	.write = write_bolt,
};

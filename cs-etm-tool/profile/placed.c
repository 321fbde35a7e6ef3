// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/placed.h"

#include <inttypes.h>

#include "cs-etm-tool/message.h"

enum {
	OWN_SOURCE = 1,
	OWN_TARGET = 2
};

struct placer {
	place_fn place;
	const void *context;
};

static bool place_ends(struct placer *placer, unsigned int ends, uint64_t *from, uint64_t *to)
{
	return (!(ends & OWN_SOURCE) || placer->place(placer->context, *from, from)) &&
	       (!(ends & OWN_TARGET) || placer->place(placer->context, *to, to));
}

static int place_branches(struct placer *placer, unsigned int ends,
			  const profile_branches *branches, profile_branches *placed)
{
	array_for_each(original, branches) {
		struct profile_branch branch = *original;

		if (place_ends(placer, ends, &branch.from, &branch.to) &&
		    array__push(placed, branch))
			return -ENOMEM;
	}
	return 0;
}

int place_counts(struct format_job *job, place_fn place, const void *context,
		 struct profile_binary *placed)
{
	const struct profile_binary *binary = job->binary;
	struct placer placer = { place, context };
	uint64_t inside;

	array_for_each(original, &binary->runs) {
		struct profile_run run = *original;

		if (place_ends(&placer, OWN_SOURCE | OWN_TARGET, &run.from, &run.to) &&
		    array__push(&placed->runs, run))
			return -ENOMEM;
	}
	if (place_branches(&placer, OWN_SOURCE | OWN_TARGET, &binary->branches,
			   &placed->branches) ||
	    place_branches(&placer, OWN_TARGET, &binary->entries, &placed->entries) ||
	    place_branches(&placer, OWN_SOURCE, &binary->exits, &placed->exits))
		return -ENOMEM;

	if (!profile_binary__ran(placed))
		return fail(-ENODATA, "none of what was counted in %s lies in its file",
			    binary->id.path);
	inside = profile_binary__instructions(placed);
	job->reach.shares[REACH_PROFILE] = (double)inside;
	job->reach.shares[REACH_OUTSIDE_FILE] =
		(double)(profile_binary__instructions(binary) - inside);
	return 0;
}

bool place_in_program(const void *program, uint64_t offset, uint64_t *address)
{
	return program__address(program, offset, address);
}

void print_runs(FILE *out, const struct profile_binary *binary)
{
	fprintf(out, "%zu\n", binary->runs.nr);
	array_for_each(run, &binary->runs)
		fprintf(out, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n", run->from, run->to,
			run->count);
}

void print_branches(FILE *out, const profile_branches *branches)
{
	fprintf(out, "%zu\n", branches->nr);
	array_for_each(branch, branches)
		fprintf(out, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n", branch->from, branch->to,
			branch->count);
}

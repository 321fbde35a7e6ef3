// SPDX-License-Identifier: GPL-2.0
/* BOLT's pre-aggregated profile, in link addresses. */
#include "cs-etm-tool/profile/placed.h"

/* In place of an address in some other binary. */
#define OUTSIDE UINT64_MAX

/* A line is built backwards, from its end, by hand: printf() is a fifth of a short run. */
#define MAX_LINE 96

static char *prepend_address(char *at, uint64_t address)
{
	if (address == OUTSIDE)
		return memcpy(at - 4, " X:0", 4); /* NOLINT(bugprone-not-null-terminated-result) */
	do
		*--at = "0123456789abcdef"[address % 16];
	while (address /= 16);
	*--at = ' ';
	return at;
}

static char *prepend_count(char *at, uint64_t count)
{
	count = min_u64(count, INT64_MAX); /* BOLT's are signed */
	do
		*--at = "0123456789"[count % 10];
	while (count /= 10);
	*--at = ' ';
	return at;
}

/* Prints @type, the @nr @addresses and @count. Only `B` lines show @mispredicted. */
static void print_fields(FILE *out, char type, const uint64_t *addresses, size_t nr, uint64_t count,
			 uint64_t mispredicted)
{
	char line[MAX_LINE], *end = line + sizeof(line), *at = end;

	*--at = '\n';
	if (type == 'B')
		at = prepend_count(at, mispredicted);
	at = prepend_count(at, count);
	while (nr--)
		at = prepend_address(at, addresses[nr]);
	*--at = type;
	fwrite_unlocked(at, 1, end - at, out);
}

static void print_line(FILE *out, char type, uint64_t from, uint64_t to, uint64_t count,
		       uint64_t mispredicted)
{
	print_fields(out, type, (uint64_t[]){ from, to }, 2, count, mispredicted);
}

/*
 * BOLT 19 ignores returns. Where a call ends a basic block, it learns that the call came back only
 * from an `f` line, which is a run entered from another function.
 */
static void print_returns(FILE *out, const profile_branches *branches)
{
	array_for_each(branch, branches)
		if (branch->flags & CS_ETM_FLAG_RETURN)
			print_line(out, 'f', branch->to, branch->to, branch->count, 0);
}

static int print_pairs(FILE *out, struct profile_binary *placed)
{
	array_for_each(branch, &placed->branches)
		print_line(out, 'B', branch->from, branch->to, branch->count, branch->mispredicted);
	array_for_each(branch, &placed->entries)
		print_line(out, 'B', OUTSIDE, branch->to, branch->count, branch->mispredicted);
	array_for_each(branch, &placed->exits)
		print_line(out, 'B', branch->from, OUTSIDE, branch->count, branch->mispredicted);
	array_for_each(run, &placed->runs)
		print_line(out, 'F', run->from, run->to, run->count, 0);
	print_returns(out, &placed->branches);
	print_returns(out, &placed->entries);
	return 0;
}

static int compare_targets(const void *left, const void *right)
{
	const struct profile_branch *a = left, *b = right;

	return compare_u64(a->to, b->to) ?: compare_u64(a->from, b->from);
}

static int compare_runs(const void *left, const void *right)
{
	const struct profile_run *a = left, *b = right;

	return compare_u64(a->from, b->from) ?: compare_u64(a->to, b->to);
}

/* Deals out to @branch the runs from its target, from @run on. Returns the first that is left. */
static struct profile_run *print_traces_of(FILE *out, struct profile_branch *branch,
					   struct profile_run *run, const struct profile_run *end)
{
	char type = branch->flags & CS_ETM_FLAG_RETURN ? 'R' : 'T';

	while (run < end && run->from < branch->to)
		run++;
	/* A trace has no field for mispredictions. */
	while (branch->count && run < end && run->from == branch->to &&
	       (type == 'R' || !branch->mispredicted)) {
		uint64_t count = min_u64(branch->count, run->count);

		if (count)
			print_fields(out, type, (uint64_t[]){ branch->from, run->from, run->to }, 3,
				     count, 0);
		branch->count -= count;
		run->count -= count;
		run += !run->count;
	}
	return run;
}

/*
 * A trace is a branch with the run that follows it. Counts do not say which of the runs from an
 * address followed which of the branches to it, but BOLT only adds them up, so any pairing serves.
 */
static int print_traces(FILE *out, struct profile_binary *placed)
{
	struct profile_run *next = placed->runs.items;

	array_for_each(entry, &placed->entries) {
		entry->from = OUTSIDE;
		if (array__push(&placed->branches, *entry))
			return -ENOMEM;
	}
	array__sort(&placed->branches, compare_targets);
	array__sort(&placed->runs, compare_runs);
	array_for_each(branch, &placed->branches) {
		if (next)
			next = print_traces_of(out, branch, next, array__last(&placed->runs) + 1);
		if (branch->count)
			print_line(out, 'B', branch->from, branch->to, branch->count,
				   branch->mispredicted);
	}
	array_for_each(branch, &placed->exits)
		print_line(out, 'B', branch->from, OUTSIDE, branch->count, branch->mispredicted);
	array_for_each(run, &placed->runs)
		if (run->count)
			print_line(out, 'F', run->from, run->to, run->count, 0);
	return 0;
}

static int write_placed(struct format_job *job, int (*print)(FILE *, struct profile_binary *))
{
	struct profile_binary placed = {};
	struct program *program;
	int err = format_job__open_program(job, &program);

	if (err)
		return err;
	err = place_counts(job, place_in_program, program, &placed) ?: print(job->out, &placed);
	profile_binary__clear(&placed);
	program__close(program);
	return err;
}

static int write_bolt(struct format_job *job)
{
	return write_placed(job, print_pairs);
}

static int write_traces(struct format_job *job)
{
	return write_placed(job, print_traces);
}

PROFILE_FORMAT(bolt_traces) = {
	.name = "bolt-traces",
	.summary = "pre-aggregated text for perf2bolt -pa, from BOLT 22 on",
	.source = FORMAT_ONE_BINARY,
	.write = write_traces,
};

PROFILE_FORMAT(bolt) = {
	.name = "bolt",
	.summary = "pre-aggregated text for perf2bolt -pa, of any version",
	.source = FORMAT_ONE_BINARY,
	.write = write_bolt,
};

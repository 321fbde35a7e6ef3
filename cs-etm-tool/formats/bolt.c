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

/* Only `B` lines show @mispredicted. */
static void print_line(FILE *out, char type, uint64_t from, uint64_t to, uint64_t count,
		       uint64_t mispredicted)
{
	char line[MAX_LINE], *end = line + sizeof(line), *at = end;

	*--at = '\n';
	if (type == 'B')
		at = prepend_count(at, mispredicted);
	at = prepend_count(at, count);
	at = prepend_address(at, to);
	at = prepend_address(at, from);
	*--at = type;
	fwrite_unlocked(at, 1, end - at, out);
}

/*
 * BOLT ignores returns. Where a call ends a basic block, it learns that the call came back only
 * from an `f` line, which is a run entered from another function.
 */
static void print_returns(FILE *out, const profile_branches *branches)
{
	array_for_each(branch, branches)
		if (branch->flags & CS_ETM_FLAG_RETURN)
			print_line(out, 'f', branch->to, branch->to, branch->count, 0);
}

static void print_bolt(FILE *out, const struct profile_binary *placed)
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

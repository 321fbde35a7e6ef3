// SPDX-License-Identifier: GPL-2.0
/*
 * llvm-profgen's unsymbolized profile: ranges and branches. Unless told otherwise it takes their
 * addresses to count from the page where the first executable segment starts.
 */
#include "cs-etm-tool/profile/placed.h"

#define PROFGEN_PAGE_SIZE 4096
#define PROFGEN_EXTERNAL_ADDRESS 1

static uint64_t base_of(const struct program *program)
{
	return program__code_base(program) / PROFGEN_PAGE_SIZE * PROFGEN_PAGE_SIZE;
}

static bool place_from_base(const void *program, uint64_t offset, uint64_t *placed)
{
	if (!program__address(program, offset, placed))
		return false;
	*placed -= base_of(program);
	return true;
}

static int print_profgen(FILE *out, struct profile_binary *placed, uint64_t base)
{
	/* Calls from other binaries count towards a function's entries. */
	array_for_each(entry, &placed->entries) {
		entry->from = PROFGEN_EXTERNAL_ADDRESS - base;
		if (array__push(&placed->branches, *entry))
			return -ENOMEM;
	}
	print_runs(out, placed);
	print_branches(out, &placed->branches);
	return 0;
}

static int write_profgen(struct format_job *job)
{
	struct profile_binary placed = {};
	struct program *program;
	int err = format_job__open_program(job, &program);

	if (err)
		return err;
	err = place_counts(job, place_from_base, program, &placed) ?:
		      print_profgen(job->out, &placed, base_of(program));
	profile_binary__clear(&placed);
	program__close(program);
	return err;
}

PROFILE_FORMAT(llvm_profgen) = {
	.name = "llvm-profgen",
	.summary = "text for llvm-profgen --unsymbolized-profile",
	.source = FORMAT_ONE_BINARY,
	.write = write_profgen,
};

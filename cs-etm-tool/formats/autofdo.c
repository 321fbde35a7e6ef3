// SPDX-License-Identifier: GPL-2.0
/* AutoFDO's text: ranges, sampled addresses and branches, in file offsets. */
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/placed.h"

/* One ELF file, opened once with the profile's offsets and once with the file's. */
struct kernel_views {
	struct program *as_traced, *as_file;
};

static void print_autofdo(FILE *out, const struct profile_binary *binary)
{
	print_runs(out, binary);
	fputs("0\n", out); /* addresses are read only where there are no ranges */
	print_branches(out, &binary->branches);
}

static bool place_in_file(const void *context, uint64_t offset, uint64_t *file_offset)
{
	const struct kernel_views *views = context;
	uint64_t address;

	return program__address(views->as_traced, offset, &address) &&
	       program__offset(views->as_file, address, file_offset);
}

static int write_kernel(struct format_job *job)
{
	struct profile_binary placed = {};
	struct kernel_views views;
	int err = format_job__open_program(job, &views.as_traced);

	if (err)
		return err;
	err = program__open(program__path(views.as_traced), job->paths, &views.as_file);
	if (err) {
		message("%s: %s", program__path(views.as_traced), program__strerror(err));
	} else {
		err = place_counts(job, place_in_file, &views, &placed);
		program__close(views.as_file);
	}
	if (!err)
		print_autofdo(job->out, &placed);
	profile_binary__clear(&placed);
	program__close(views.as_traced);
	return err;
}

static int write_autofdo(struct format_job *job)
{
	if (job->binary->id.kind == CS_ETM_BINARY_KERNEL)
		return write_kernel(job);
	print_autofdo(job->out, job->binary);
	return 0;
}

PROFILE_FORMAT(autofdo) = {
	.name = "autofdo",
	.summary = "text for create_gcov --profiler=text",
	.source = FORMAT_ONE_BINARY,
	.write = write_autofdo,
};

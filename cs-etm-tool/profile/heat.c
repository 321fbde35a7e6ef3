// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/heat.h"
#include "cs-etm-tool/symbols/disassembler.h"
#include "cs-etm-tool/symbols/sorted.h"

/* For x86, where only decoding would tell, the first byte stands for the instruction. */
static unsigned int size_at(struct program *program, uint64_t address)
{
	const uint8_t *code;
	size_t size;

	if (program__machine(program) != EM_ARM)
		return program__machine(program) == EM_AARCH64 ? 4 : 1;
	code = program__code(program, address, &size);
	return size < 2 ? 2 : instruction_size(program__isa(program, address), code);
}

/* Turns sorted changes of the count, which wrap when it falls, into the counts themselves. */
static void heat__add_up_steps(struct heat *heat)
{
	uint64_t count = 0;
	size_t nr = 0;

	array_for_each(change, &heat->steps) {
		count += change->count;
		if (nr && heat->steps.items[nr - 1].start == change->start)
			nr--;
		heat->steps.items[nr++] = (struct heat_step){ change->start, count };
	}
	heat->steps.nr = nr;
}

static int heat__add_runs(struct heat *heat, const struct profile_binary *binary)
{
	array_for_each(run, &binary->runs) {
		uint64_t first, last, end;

		if (!program__address(heat->program, run->from, &first) ||
		    !program__address(heat->program, run->to, &last))
			continue;
		end = last + size_at(heat->program, last);
		if (first < end &&
		    (array__push(&heat->steps, (struct heat_step){ first, run->count }) ||
		     array__push(&heat->steps, (struct heat_step){ end, -run->count })))
			return -ENOMEM;
	}
	array__sort(&heat->steps, compare_starts);
	heat__add_up_steps(heat);
	return 0;
}

static int heat__add_branches(struct heat *heat, const struct profile_binary *binary,
			      const profile_branches *branches)
{
	array_for_each(branch, branches) {
		struct heat_branch placed = { HEAT_ELSEWHERE, HEAT_ELSEWHERE, branch->count,
					      branch->flags };

		if (branches != &binary->entries)
			program__address(heat->program, branch->from, &placed.from);
		if (branches != &binary->exits)
			program__address(heat->program, branch->to, &placed.to);
		if (array__push(&heat->branches, placed))
			return -ENOMEM;
	}
	return 0;
}

static int heat__load(struct heat *heat, const struct format_job *job)
{
	const struct profile_binary *binary = job->binary;
	int err;

	err = format_job__open_program(job, &heat->program);
	if (err)
		return err;
	err = program__load_source(heat->program);
	if (err == -ENODATA)
		return fail(
			err,
			"%s: %s. Build it with -g, or give its unstripped or debug file to --binary",
			program__path(heat->program), program__strerror(err));
	err = err ?: heat__add_runs(heat, binary);
	err = err ?: heat__add_branches(heat, binary, &binary->branches);
	err = err ?: heat__add_branches(heat, binary, &binary->entries);
	err = err ?: heat__add_branches(heat, binary, &binary->exits);
	array__sort(&heat->branches, compare_starts);
	return err;
}

int heat__write(struct format_job *job,
		int (*write)(struct format_job *job, const struct heat *heat))
{
	struct heat heat = {};
	int err = heat__load(&heat, job) ?: write(job, &heat);

	program__close(heat.program);
	array__free(&heat.steps);
	array__free(&heat.branches);
	return err;
}

struct heat_sum heat__over(const struct heat *heat, uint64_t start, uint64_t end)
{
	const struct heat_step *steps = heat->steps.items;
	struct heat_sum sum = {};

	for (size_t i = max_u64(array__count_up_to(&heat->steps, start), 1) - 1;
	     i + 1 < heat->steps.nr && steps[i].start < end; i++) {
		uint64_t bytes = min_u64(steps[i + 1].start, end) - max_u64(steps[i].start, start);

		sum.max = max_u64(sum.max, steps[i].count);
		sum.weight = count_add(sum.weight, count_multiply(steps[i].count, bytes));
	}
	return sum;
}

uint64_t heat__at(const struct heat *heat, uint64_t address)
{
	size_t nr = array__count_up_to(&heat->steps, address);

	return nr ? heat->steps.items[nr - 1].count : 0;
}

uint64_t heat__taken(const struct heat *heat, uint64_t address)
{
	uint64_t taken = 0;

	for (size_t i = array__count_up_to(&heat->branches, address);
	     i && heat->branches.items[i - 1].from == address; i--)
		taken = count_add(taken, heat->branches.items[i - 1].count);
	return taken;
}

const struct source_function *heat__callee(const struct heat *heat,
					   const struct heat_branch *branch)
{
	const struct source_function *callee = program__function(heat->program, branch->to);

	return callee && callee->entry == branch->to ? callee : NULL;
}

bool heat__is_loop(const struct heat *heat, const struct heat_branch *branch,
		   const struct source_function *callee)
{
	return branch->flags && !(branch->flags & CS_ETM_FLAG_CALL) &&
	       program__function(heat->program, branch->from) == callee;
}

int heat__fail_empty(const struct heat *heat)
{
	return fail(-ENODATA,
		    "%s: none of the code that ran has line tables. Build all of it with -g",
		    program__path(heat->program));
}

// SPDX-License-Identifier: GPL-2.0
#include <elf.h>

#include "cs-etm-decoder/instruction.h"
#include "cs-etm-tool/profile/heat.h"
#include "cs-etm-tool/symbols/disassembler.h"
#include "cs-etm-tool/symbols/sorted.h"

#define MAX_LOOK_AHEAD 32 /* instructions */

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
		    !program__address(heat->program, run->to, &last)) {
			heat->outside += (double)run->count * (double)profile_run__length(run);
			continue;
		}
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

int heat__build(struct heat *heat, struct program *program, const struct profile_binary *binary)
{
	heat->program = program;
	if (heat__add_runs(heat, binary) || heat__add_branches(heat, binary, &binary->branches) ||
	    heat__add_branches(heat, binary, &binary->entries) ||
	    heat__add_branches(heat, binary, &binary->exits))
		return -ENOMEM;
	array__sort(&heat->branches, compare_starts);
	return 0;
}

void heat__free(struct heat *heat)
{
	array__free(&heat->steps);
	array__free(&heat->branches);
}

bool heat__knows_sizes(const struct heat *heat)
{
	unsigned int machine = program__machine(heat->program);

	return machine == EM_AARCH64 || machine == EM_ARM;
}

uint64_t heat__after(const struct heat *heat, uint64_t address)
{
	return address + size_at(heat->program, address);
}

/* Sets the enum cs_etm_flag of the instruction at @address, were it taken, if it is A64 and at hand. */
static bool a64_flags_at(struct program *program, uint64_t address, uint32_t *flags)
{
	size_t size;
	const uint8_t *code = program__code(program, address, &size);

	if (program__machine(program) != EM_AARCH64 || !code || size < 4)
		return false;
	*flags = a64__classify(load_le32(code), false).flags;
	return true;
}

bool heat__holds_branch(const struct heat *heat, uint64_t start, uint64_t end)
{
	const uint32_t wanted = CS_ETM_FLAG_CONDITIONAL | CS_ETM_FLAG_CALL;
	uint32_t flags;

	for (size_t i = array__count_leading(each, &heat->branches, each->from < start);
	     i < heat->branches.nr && heat->branches.items[i].from < end; i++)
		if (heat->branches.items[i].flags & wanted)
			return true;
	for (; start < end && a64_flags_at(heat->program, start, &flags); start += 4)
		if (flags & wanted)
			return true;
	return false;
}

uint64_t heat__next_test(const struct heat *heat, uint64_t address)
{
	uint32_t flags = 0;

	for (int left = MAX_LOOK_AHEAD;
	     left && a64_flags_at(heat->program, address, &flags) && !flags; left--)
		address += 4;
	return flags & CS_ETM_FLAG_CONDITIONAL ? address : HEAT_ELSEWHERE;
}

bool heat__falls_into(const struct heat *heat, uint64_t address)
{
	uint32_t flags;

	return !a64_flags_at(heat->program, address - 4, &flags) || !flags ||
	       (flags & (CS_ETM_FLAG_CONDITIONAL | CS_ETM_FLAG_CALL));
}

uint64_t heat__at(const struct heat *heat, uint64_t address)
{
	size_t nr = array__count_up_to(&heat->steps, address);

	return nr ? heat->steps.items[nr - 1].count : 0;
}

uint64_t heat__most(const struct heat *heat, uint64_t start, uint64_t end)
{
	uint64_t most = 0;

	for (size_t i = max_u64(array__count_up_to(&heat->steps, start), 1) - 1;
	     i < heat->steps.nr && heat->steps.items[i].start < end; i++)
		most = max_u64(most, heat->steps.items[i].count);
	return most;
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

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/path-counter.h"

#include <elf.h>
#include <limits.h>

#include "cs-etm-decoder/instruction.h"

/* Straight code, up to an instruction that spends an atom. */
struct block {
	uint64_t first, last; /* the offsets of those two instructions */
	uint64_t
		successors[2]; /* locations, by the atom; UNKNOWN_LOCATION if the code cannot say */
	struct block *next[2]; /* the same, once they have been looked up */
	uint64_t taken;
	uint32_t instructions; /* 0 if the program has no such code */
	uint32_t flags;
	bool conditional, relocated;
};

static bool read_instruction(struct program *program, uint64_t location,
			     struct instruction *instruction, unsigned int *in_it_block)
{
	size_t size;
	const uint8_t *code = program__code(program, location__address(location), &size);
	uint32_t word = 0;

	if (!code)
		return false;
	memcpy(&word, code, min_u64(size, sizeof(word)));
	*instruction = instruction__classify(location, word, false);
	if (*in_it_block) {
		instruction__add_condition(instruction);
		--*in_it_block;
	} else if (location__isa(location) == CS_ETM_T32) {
		*in_it_block = t32__it_length(word);
	}
	return instruction->size <= size;
}

static void block__scan(struct block *block, const struct path_counter *counter, uint64_t location)
{
	struct instruction last = {};
	unsigned int in_it_block = 0;
	uint32_t instructions = 0;

	if (!program__offset(counter->program, location__address(location), &block->first))
		return;
	for (; !last.spends_atom; instructions++) {
		location += last.size;
		if (!read_instruction(counter->program, location, &last, &in_it_block))
			return;
	}
	if (!program__offset(counter->program, location__address(location), &block->last))
		return;
	block->instructions = instructions;
	block->flags = last.flags;
	/* A path can start inside an IT block, whose condition is then not seen. */
	block->conditional = last.conditional || !last.flags ||
			     (location__isa(location) == CS_ETM_T32 && instructions <= 4);
	/* In a module's file, a branch to another section or module leads to itself. */
	block->relocated =
		counter->binary->id.kind == CS_ETM_BINARY_MODULE && last.target == location;
	block->successors[false] = location + last.size;
	block->successors[true] = block->relocated ? UNKNOWN_LOCATION : last.target;
}

/* NULL if memory ran out. */
static struct block *path_counter__block(struct path_counter *counter, uint64_t location)
{
	struct map_entry *entry = map__insert(&counter->blocks, location, 0);

	if (entry && !entry->pointer) {
		entry->pointer = calloc(1, sizeof(struct block));
		if (entry->pointer)
			block__scan(entry->pointer, counter, location);
	}
	return entry ? entry->pointer : NULL;
}

static bool is_taken(const struct branch_path *path, uint64_t atom, const struct block *block)
{
	return block->flags && (path->atoms[atom / CHAR_BIT] & BIT(atom % CHAR_BIT));
}

/* Links the blocks of @path, and sets @length to how many of its atoms can be followed. */
static int path_counter__check(struct path_counter *counter, const struct branch_path *path,
			       struct block *block, uint64_t *length)
{
	*length = 0;
	for (uint64_t atom = 0; atom < path->nr_atoms; atom++) {
		bool taken = is_taken(path, atom, block);

		if (!block->instructions || (!taken && !block->conditional))
			return 0;
		if (atom + 1 == path->nr_atoms || (taken && block->relocated)) {
			*length = atom + 1;
			return 0;
		}
		/* The trace gives an address after an indirect branch, and that ends a path. */
		if (block->successors[taken] == UNKNOWN_LOCATION)
			return 0;
		if (!block->next[taken])
			block->next[taken] = path_counter__block(counter, block->successors[taken]);
		block = block->next[taken];
		if (!block)
			return -ENOMEM;
	}
	return 0;
}

static int path_counter__count(struct path_counter *counter, const struct branch_path *path,
			       struct block *block, uint64_t length)
{
	struct block *first = block;

	for (uint64_t atom = 0; atom < length; atom++) {
		bool taken = is_taken(path, atom, block);

		if (taken || atom + 1 == length) {
			struct map_entry *run =
				map__insert(&counter->runs, (uintptr_t)first, (uintptr_t)block);

			if (!run)
				return -ENOMEM;
			run->value = count_add(run->value, path->count);
			block->taken = count_add(block->taken, taken ? path->count : 0);
			first = block->next[taken];
		}
		block = block->next[taken];
	}
	return 0;
}

int path_counter__add(struct path_counter *counter, const struct branch_path *path,
		      uint64_t *followed)
{
	bool aarch32 = program__machine(counter->program) == EM_ARM;
	uint64_t address = path->address;
	struct block *block;

	*followed = 0;
	if (path->is_offset && !program__address(counter->program, path->address, &address))
		return 0;
	if (!aarch32 && address % sizeof(uint32_t))
		return 0;
	block = path_counter__block(counter, location__from_trace(address, aarch32));
	if (!block || path_counter__check(counter, path, block, followed))
		return -ENOMEM;
	return path_counter__count(counter, path, block, *followed);
}

static int path_counter__add_branch(struct path_counter *counter, const struct block *block)
{
	struct profile_branch branch = { block->last, .count = block->taken,
					 .flags = block->flags };
	uint64_t target = block->successors[true];
	bool inside = target != UNKNOWN_LOCATION &&
		      program__offset(counter->program, location__address(target), &branch.to);

	if (!block->taken || (block->flags & CS_ETM_FLAG_INTERRUPT))
		return 0;
	return profile__add_branch(counter->binary, inside ? counter->binary : NULL, branch);
}

int path_counter__finish(struct path_counter *counter)
{
	map_for_each(entry, &counter->blocks)
		if (entry->pointer && path_counter__add_branch(counter, entry->pointer))
			return -ENOMEM;
	map_for_each(entry, &counter->runs) {
		const struct block *block = (const void *)(uintptr_t)entry->a;
		const struct block *last = (const void *)(uintptr_t)entry->b;
		struct profile_run run = { block->first, last->last, entry->value,
					   last->instructions };

		for (; block != last; block = block->next[false])
			run.instructions += block->instructions;
		if (run.count && array__push(&counter->binary->runs, run))
			return -ENOMEM;
	}
	return 0;
}

void path_counter__free(struct path_counter *counter)
{
	map_for_each(entry, &counter->blocks)
		free(entry->pointer);
	map__free(&counter->blocks);
	map__free(&counter->runs);
}

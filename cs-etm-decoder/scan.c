// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/scan.h"

#include "cs-etm-base/base.h"
#include "cs-etm-decoder/instruction.h"

/* No real code runs this far without a branch, and looking further could take for ever. */
#define MAX_INSTRUCTIONS (1u << 18)
#define MAX_IT_LENGTH 4

static const uint8_t *bytes_at(const struct scanner *scanner, uint64_t address)
{
	return scanner->span.bytes + (address - scanner->span.start);
}

/* Makes the span hold @size bytes at @address. Returns as code_source.find does. */
static int reach(struct scanner *scanner, uint64_t address, unsigned int size)
{
	struct code_span span = scanner->span;

	if (address < span.start || address >= span.end) {
		int loss = scanner->source->find(scanner->source, scanner->view, address, &span);

		if (loss)
			return loss;
		scanner->span = span;
	}
	return span.end - address < size ? CS_ETM_LOSS_UNMAPPED : 0;
}

/* The halves of a T32 instruction may lie in two spans. */
static int read_word(struct scanner *scanner, uint64_t address, bool t32, uint32_t *word)
{
	int loss = reach(scanner, address, t32 ? 2 : 4);

	if (loss)
		return loss;
	*word = t32 ? load_le16(bytes_at(scanner, address)) : load_le32(bytes_at(scanner, address));
	if (!t32 || t32__size(*word) == 2)
		return 0;
	loss = reach(scanner, address + 2, 2);
	if (!loss)
		*word |= (uint32_t)load_le16(bytes_at(scanner, address + 2)) << 16;
	return loss;
}

/* Most A64 instructions can be passed at a glance. */
static void skip_a64(const struct scanner *scanner, uint64_t stop, struct range *range)
{
	uint64_t end =
		min_u64(min_u64(stop, scanner->span.end), range->end + 4ull * MAX_INSTRUCTIONS);
	uint64_t at = range->end;

	if (at < scanner->span.start)
		return;
	for (; at < end && end - at >= 4; at += 4) {
		uint32_t opcode = load_le32(bytes_at(scanner, at));

		if (a64__may_spend_atom(opcode) || a64__is_undefined(opcode))
			break;
	}
	range->count += (at - range->end) / 4;
	range->end = at;
}

/* Whether the halfword at @it is an IT instruction whose last instruction is at @branch. */
static bool it_ends_at(const struct scanner *scanner, uint64_t it, uint64_t branch)
{
	unsigned int left = t32__it_length(load_le16(bytes_at(scanner, it)));
	uint64_t at = it + 2;

	for (; left > 1 && at < branch; left--)
		at += t32__size(load_le16(bytes_at(scanner, at)));
	return left == 1 && at == branch;
}

/*
 * An exception can return into the middle of an IT block, so the IT of the branch that ends @range
 * may lie before it. Returns the address of what looks like one, or UNKNOWN_ADDRESS.
 */
static uint64_t find_earlier_it(const struct scanner *scanner, const struct range *range,
				uint64_t floor)
{
	uint64_t branch = range->end - range->last_size;

	for (uint64_t it = range->start; it >= floor + 2;) {
		it -= 2;
		if (branch - it > 2 + 4 * (MAX_IT_LENGTH - 1))
			break;
		if (it_ends_at(scanner, it, branch))
			return it;
	}
	return UNKNOWN_ADDRESS;
}

static void look_for_earlier_it(const struct scanner *scanner, const struct range *range,
				struct instruction *branch)
{
	/* Other pages need not be the same wherever this one is mapped. */
	uint64_t floor = max_u64(scanner->span.start, range->start & -SEGMENT_ALIGNMENT);
	uint64_t it = find_earlier_it(scanner, range, floor);

	if (it == UNKNOWN_ADDRESS)
		return;
	/* T32 cannot be read backwards for sure: this may be the second half of something else. */
	if (it >= floor + 2 && t32__size(load_le16(bytes_at(scanner, it - 2))) == 4)
		branch->conditional = true;
	else
		instruction__add_condition(branch);
}

static void end_with(struct scan *scan, const struct instruction *last)
{
	uint64_t next = location__make(scan->range.end, scan->range.isa);

	scan->spends_atom = true;
	scan->range.flags = last->flags;
	scan->target = last->target;
	/* Neoverse N1 traces a jump to the next instruction as not taken. */
	scan->unconditional = last->flags && !last->conditional && last->target != next;
}

int scanner__scan(struct scanner *scanner, uint64_t location, uint64_t stop, struct scan *scan)
{
	enum cs_etm_instruction_set isa = location__isa(location);
	uint64_t start = location__address(location);
	struct range *range = &scan->range;
	uint32_t it_end = 0; /* the count at the last instruction of the latest IT block */

	*scan = (struct scan){
		.range = { .start = start, .end = start, .last_size = 4, .isa = isa },
		.target = UNKNOWN_LOCATION
	};
	while (range->count < MAX_INSTRUCTIONS) {
		struct instruction last;
		uint32_t word;
		int loss;

		if (isa == CS_ETM_A64)
			skip_a64(scanner, stop, range);
		if (range->end >= stop)
			return 0;
		loss = read_word(scanner, range->end, isa == CS_ETM_T32, &word);
		if (loss)
			return loss;
		if (isa == CS_ETM_A64 && a64__is_undefined(word))
			break;
		last = instruction__classify(location__make(range->end, isa), word,
					     scanner->waits_are_traced);
		range->end += last.size;
		range->last_size = last.size;
		range->count++;
		if (isa == CS_ETM_T32 && t32__it_length(word))
			it_end = range->count + t32__it_length(word);
		if (!last.spends_atom)
			continue;
		if (range->count <= it_end)
			instruction__add_condition(&last);
		else if (isa == CS_ETM_T32 && !it_end && !last.conditional)
			look_for_earlier_it(scanner, range, &last);
		end_with(scan, &last);
		return 0;
	}
	return CS_ETM_LOSS_BAD_PACKET;
}

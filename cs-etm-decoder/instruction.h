/* SPDX-License-Identifier: GPL-2.0 */
/* The classes of instructions that trace cares about. */
#ifndef CS_ETM_DECODER_INSTRUCTION_H
#define CS_ETM_DECODER_INSTRUCTION_H

#include "cs-etm-decoder/location.h"

#define EXCEPTION_RETURN_FLAGS \
	(CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_INDIRECT | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INTERRUPT)

struct instruction {
	uint64_t target; /* the location that a direct branch leads to; else UNKNOWN_LOCATION */
	uint32_t flags;	 /* as in struct range, were it taken; 0 if it is no branch */
	uint8_t size;
	bool spends_atom;
	bool conditional; /* by its own encoding. Calls and returns have no flag for that */
};

/*
 * @word holds the four bytes at @location, read as little-endian; a short T32 instruction needs
 * only two. @waits_are_traced: the trace unit spends an atom on WFI and WFE.
 */
struct instruction instruction__classify(uint64_t location, uint32_t word, bool waits_are_traced);

/* Gives a branch a condition, as an IT instruction does. */
static inline void instruction__add_condition(struct instruction *instruction)
{
	instruction->conditional = true;
	if (instruction->flags && !(instruction->flags & (CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN)))
		instruction->flags |= CS_ETM_FLAG_CONDITIONAL;
}

struct a64_class {
	bool spends_atom;
	uint32_t flags; /* as in struct range, were it taken; 0 if it is no branch */
	int64_t offset; /* of a direct branch's target */
};

/* Only branches and system instructions can spend an atom, and they share an encoding group. */
static inline bool a64__may_spend_atom(uint32_t opcode)
{
	return (opcode & 0x1c000000) == 0x14000000;
}

/* UDF, as any zeroed memory is. It always takes an exception, so nothing can run past it. */
static inline bool a64__is_undefined(uint32_t opcode)
{
	return !(opcode >> 16);
}

/* For code that is known to be A64, wherever it lies. */
struct a64_class a64__classify(uint32_t opcode, bool waits_are_traced);

/* The size of the T32 instruction that starts with @halfword. */
static inline unsigned int t32__size(uint16_t halfword)
{
	return halfword >= 0xe800 ? 4 : 2;
}

/* How many instructions an IT instruction makes conditional; 0 for any other. */
static inline unsigned int t32__it_length(uint16_t halfword)
{
	return halfword >> 8 == 0xbf && halfword & 0xf ? 4 - __builtin_ctz(halfword) : 0;
}

#endif

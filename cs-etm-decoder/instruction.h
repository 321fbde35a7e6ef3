/* SPDX-License-Identifier: GPL-2.0 */
/* The classes of instructions that trace cares about. */
#ifndef CS_ETM_DECODER_INSTRUCTION_H
#define CS_ETM_DECODER_INSTRUCTION_H

#include <cs-etm/sample.h>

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

/* @waits_are_traced: the trace unit spends an atom on WFI and WFE. */
struct a64_class a64__classify(uint32_t opcode, bool waits_are_traced);

/* The size of the T32 instruction that starts with @halfword. */
static inline unsigned int t32__size(uint16_t halfword)
{
	return halfword >= 0xe800 ? 4 : 2;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A64, A32 and T32 instructions as text, through capstone. */
#ifndef CS_ETM_TOOL_SYMBOLS_DISASSEMBLER_H
#define CS_ETM_TOOL_SYMBOLS_DISASSEMBLER_H

#include <cs-etm/sample.h>

struct disassembler;

struct disassembly {
	char mnemonic[32]; /* ".inst" for an encoding that is not known */
	char operands[160];
	uint64_t target; /* if @has_target: where a direct branch or call goes */
	uint8_t size;
	bool has_target;
	bool is_conditional_branch;
};

/* Loads capstone. Fails with -ELIBACC if it is not installed. */
int disassembler__new(struct disassembler **disassembler);
void disassembler__delete(struct disassembler *disassembler);

/*
 * Decodes the instruction that @code starts with, and that lies at @address. Returns false only if
 * @size bytes do not hold a whole one. Within a T32 IT block, call it in order of address.
 */
bool disassembler__decode(struct disassembler *disassembler, enum cs_etm_instruction_set isa,
			  uint64_t address, const uint8_t *code, size_t size,
			  struct disassembly *out);

/* The size of the instruction that @code starts with. @code must hold two bytes. */
static inline unsigned int instruction_size(enum cs_etm_instruction_set isa, const uint8_t *code)
{
	return isa == CS_ETM_T32 && code[1] < 0xe8 ? 2 : 4;
}

#endif

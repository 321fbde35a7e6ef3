/* SPDX-License-Identifier: GPL-2.0 */
/* The A64 instructions since Armv8.1 that ordinary code is full of, and that capstone 4 lacks. */
#ifndef CS_ETM_TOOL_SYMBOLS_NEWER_A64_H
#define CS_ETM_TOOL_SYMBOLS_NEWER_A64_H

#include "cs-etm-tool/symbols/disassembler.h"

/* Fills in the mnemonic and operands of the instruction at @address. False if it is none of them. */
bool newer_a64__print(uint32_t opcode, uint64_t address, struct disassembly *out);

#endif

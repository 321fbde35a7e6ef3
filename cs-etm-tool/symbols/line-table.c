// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "cs-etm-tool/symbols/line-table.h"

#define LAST_OPCODE 255

static const struct line_row first_row = { .file = 1, .line = 1 };

/* Reading past the end gives zeros. */
static uint8_t take_byte(struct line_table *table)
{
	return table->at < table->end ? *table->at++ : 0;
}

static uint64_t take_fixed(struct line_table *table, unsigned int size)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (uint64_t)take_byte(table) << 8 * (table->big_endian ? size - 1 - i : i);
	return value;
}

static uint64_t take_leb128(struct line_table *table, bool is_signed)
{
	uint64_t value = 0, shift = 0;
	uint8_t byte;

	do {
		byte = take_byte(table);
		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && (byte & 0x40) && shift < 64 ? value - BIT(shift) : value;
}

/* Where the next @size bytes end. */
static const uint8_t *end_of(const struct line_table *table, uint64_t size)
{
	return table->at + min_u64(size, table->end - table->at);
}

void line_table__init(struct line_table *table, const uint8_t *bytes, size_t size, bool big_endian)
{
	unsigned int offset_size = 4, version;
	const uint8_t *program;
	uint64_t length;

	*table = (struct line_table){
		.at = bytes, .end = bytes + size, .next = first_row, .big_endian = big_endian
	};
	length = take_fixed(table, 4);
	if (length == UINT32_MAX) {
		offset_size = 8;
		length = take_fixed(table, 8);
	}
	table->end = end_of(table, length);
	version = take_fixed(table, 2);
	if (version >= 5)
		take_fixed(table, 2); /* the sizes of an address and of a segment selector */
	length = take_fixed(table, offset_size);
	program = end_of(table, length);
	table->instruction_size = take_byte(table);
	if (version >= 4)
		take_byte(table); /* operations in an instruction: 1, but for VLIW machines */
	take_byte(table);	  /* whether rows start statements */
	table->line_base = (int8_t)take_byte(table);
	table->line_range = take_byte(table);
	table->first_special = take_byte(table);
	table->operand_counts = table->at;
	if (version < 2 || version > 5 || !table->line_range || !table->first_special ||
	    program - table->at < table->first_special - 1)
		program = table->end;
	table->at = program;
}

static void advance(struct line_table *table, uint64_t instructions)
{
	table->next.address += instructions * table->instruction_size;
}

/* These return whether the opcode makes a row. */
static bool run_extended(struct line_table *table)
{
	uint64_t length = take_leb128(table, false);
	const uint8_t *end = end_of(table, length);
	uint8_t opcode = length ? take_byte(table) : 0;

	if (opcode == DW_LNE_set_address)
		table->next.address = take_fixed(table, min_u64(length - 1, 8));
	else if (opcode == DW_LNE_set_discriminator)
		table->next.discriminator = take_leb128(table, false);
	table->at = end;
	table->next.ends_sequence = opcode == DW_LNE_end_sequence;
	return table->next.ends_sequence;
}

static bool run_opcode(struct line_table *table, uint8_t opcode)
{
	if (opcode >= table->first_special) {
		opcode -= table->first_special;
		advance(table, opcode / table->line_range);
		table->next.line += table->line_base + opcode % table->line_range;
		return true;
	}
	switch (opcode) {
	case 0:
		return run_extended(table);
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		advance(table, take_leb128(table, false));
		break;
	case DW_LNS_const_add_pc:
		advance(table, (LAST_OPCODE - table->first_special) / table->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		table->next.address += take_fixed(table, 2);
		break;
	case DW_LNS_advance_line:
		table->next.line += take_leb128(table, true);
		break;
	case DW_LNS_set_file:
		table->next.file = take_leb128(table, false);
		break;
	default:
		for (int i = 0; i < table->operand_counts[opcode - 1]; i++)
			take_leb128(table, false);
	}
	return false;
}

bool line_table__next(struct line_table *table, struct line_row *row)
{
	while (table->at < table->end) {
		if (!run_opcode(table, take_byte(table)))
			continue;
		*row = table->next;
		table->next.discriminator = 0;
		if (row->ends_sequence)
			table->next = first_row;
		return true;
	}
	return false;
}

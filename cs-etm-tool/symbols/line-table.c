// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "cs-etm-tool/symbols/line-table.h"

#define LAST_OPCODE 255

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

	*table = (struct line_table){ .at = bytes, .end = bytes + size, .big_endian = big_endian };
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
	table->first = (struct line_row){ .file = 1, .line = 1 };
	table->first.starts_statement = take_byte(table);
	table->next = table->first;
	table->line_base = (int8_t)take_byte(table);
	table->line_range = take_byte(table);
	table->first_special = take_byte(table);
	table->operand_counts = table->at;
	if (version < 2 || version > 5 || !table->line_range || !table->first_special ||
	    program - table->at < table->first_special - 1)
		version = 0;
	table->at = table->program = version ? program : table->end;
	table->version = version;
	table->offset_size = offset_size;
}

/* NULL unless a whole string starts at @offset. */
static const char *string_at(struct line_strings strings, uint64_t offset)
{
	return offset < strings.size && memchr(strings.bytes + offset, 0, strings.size - offset) ?
		       strings.bytes + offset :
		       NULL;
}

static const char *take_string(struct line_table *table)
{
	const char *text = string_at(
		(struct line_strings){ (const char *)table->at, table->end - table->at }, 0);

	table->at = text ? table->at + strlen(text) + 1 : table->end;
	return text;
}

/* The lists of directories and files in a table's header. */
struct file_lists {
	struct line_table cursor;
	struct line_strings strings, line_strings;
	line_files directories;
};

static const char *file_lists__directory(const struct file_lists *lists, uint64_t number)
{
	return number < lists->directories.nr ? lists->directories.items[number].name : NULL;
}

/* Before DWARF 5 both lists count from 1, and end with an empty name. */
static int file_lists__read_old(struct file_lists *lists, line_files *files)
{
	struct line_table *cursor = &lists->cursor;
	struct line_file file = {};

	if (array__push(&lists->directories, file) || array__push(files, file))
		return -ENOMEM;
	while ((file.name = take_string(cursor)) && *file.name)
		if (array__push(&lists->directories, file))
			return -ENOMEM;
	while ((file.name = take_string(cursor)) && *file.name) {
		file.directory = file_lists__directory(lists, take_leb128(cursor, false));
		take_leb128(cursor, false); /* its time */
		take_leb128(cursor, false); /* its size */
		if (array__push(files, file))
			return -ENOMEM;
	}
	return 0;
}

/* Returns a field that is a number, or sets @text to one that is a string. */
static uint64_t file_lists__take_field(struct file_lists *lists, uint64_t form, const char **text)
{
	struct line_table *cursor = &lists->cursor;

	switch (form) {
	case DW_FORM_string:
		*text = take_string(cursor);
		return 0;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
		*text = string_at(form == DW_FORM_strp ? lists->strings : lists->line_strings,
				  take_fixed(cursor, cursor->offset_size));
		return 0;
	case DW_FORM_udata:
		return take_leb128(cursor, false);
	case DW_FORM_data1:
		return take_fixed(cursor, 1);
	case DW_FORM_data2:
		return take_fixed(cursor, 2);
	case DW_FORM_data4:
		return take_fixed(cursor, 4);
	case DW_FORM_data8:
		return take_fixed(cursor, 8);
	case DW_FORM_data16:
		cursor->at = end_of(cursor, 16);
		return 0;
	case DW_FORM_block:
		cursor->at = end_of(cursor, take_leb128(cursor, false));
		return 0;
	default:
		cursor->at = cursor->end;
		return 0;
	}
}

/* A list of DWARF 5 starts by saying which fields its entries have. */
static int file_lists__read(struct file_lists *lists, line_files *list)
{
	struct line_table *cursor = &lists->cursor;
	unsigned int nr_fields = take_byte(cursor);
	struct line_table first_field = *cursor;

	for (unsigned int i = 0; i < 2 * nr_fields; i++)
		take_leb128(cursor, false);
	for (uint64_t left = take_leb128(cursor, false);
	     left && nr_fields && cursor->at < cursor->end; left--) {
		struct line_table fields = first_field;
		struct line_file file = {};

		for (unsigned int i = 0; i < nr_fields; i++) {
			uint64_t content = take_leb128(&fields, false), number;
			const char *text = NULL;

			number = file_lists__take_field(lists, take_leb128(&fields, false), &text);
			if (content == DW_LNCT_path)
				file.name = text;
			else if (content == DW_LNCT_directory_index && number)
				file.directory = file_lists__directory(lists, number);
		}
		if (array__push(list, file))
			return -ENOMEM;
	}
	return 0;
}

int line_table__files(const struct line_table *table, struct line_strings strings,
		      struct line_strings line_strings, line_files *files)
{
	struct file_lists lists = { *table, strings, line_strings, {} };
	int err;

	if (!table->version)
		return 0;
	lists.cursor.at = table->operand_counts + table->first_special - 1;
	lists.cursor.end = table->program;
	if (table->version < 5)
		err = file_lists__read_old(&lists, files);
	else
		err = file_lists__read(&lists, &lists.directories) ?:
								     file_lists__read(&lists, files);
	array__free(&lists.directories);
	return err;
}

static void advance(struct line_table *table, uint64_t instructions)
{
	table->next.address += instructions * table->instruction_size;
}

/* These return whether the opcode makes a row. */
static bool apply_extended(struct line_table *table)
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

static bool apply_opcode(struct line_table *table, uint8_t opcode)
{
	if (opcode >= table->first_special) {
		opcode -= table->first_special;
		advance(table, opcode / table->line_range);
		table->next.line += table->line_base + opcode % table->line_range;
		return true;
	}
	switch (opcode) {
	case 0:
		return apply_extended(table);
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
	case DW_LNS_set_column:
		table->next.column = take_leb128(table, false);
		break;
	case DW_LNS_negate_stmt:
		table->next.starts_statement = !table->next.starts_statement;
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
		if (!apply_opcode(table, take_byte(table)))
			continue;
		*row = table->next;
		table->next.discriminator = 0;
		if (row->ends_sequence)
			table->next = table->first;
		return true;
	}
	return false;
}

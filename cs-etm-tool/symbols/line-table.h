/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rows of a DWARF line program, in the order that it makes them. Private to this directory.
 *
 * libdw sorts all rows by address and forgets their sequences. Rows of functions that the linker
 * dropped, which start at 0, then mingle with those of the real code in a PIE. It also refuses a
 * whole table, with its files, for one discriminator of more than 24 bits, as Clang makes them.
 */
#ifndef CS_ETM_TOOL_SYMBOLS_LINE_TABLE_H
#define CS_ETM_TOOL_SYMBOLS_LINE_TABLE_H

#include "cs-etm-base/array.h"

struct line_row {
	uint64_t address;
	uint32_t file, line, column, discriminator;
	bool starts_statement;
	bool ends_sequence; /* @address is just past the sequence's code */
};

struct line_table {
	const uint8_t *at, *end;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
	const uint8_t *program;	       /* where the header ends */
	struct line_row first, next;
	int8_t line_base;
	uint8_t line_range, first_special, instruction_size, version, offset_size;
	bool big_endian;
};

/* A section of strings. */
struct line_strings {
	const char *bytes;
	size_t size;
};

/* Either may be NULL. A relative directory starts from that of the compilation. */
struct line_file {
	const char *directory, *name;
};

typedef ARRAY(struct line_file) line_files;

/* Starts on the program at @bytes, of DWARF 2 to 5. A damaged one has few rows, or none. */
void line_table__init(struct line_table *table, const uint8_t *bytes, size_t size, bool big_endian);

/* Lists the table's files by their numbers, given .debug_str and .debug_line_str. */
int line_table__files(const struct line_table *table, struct line_strings strings,
		      struct line_strings line_strings, line_files *files);

/* Returns false after the last row. */
bool line_table__next(struct line_table *table, struct line_row *row);

#endif

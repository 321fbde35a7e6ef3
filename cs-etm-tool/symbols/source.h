/* SPDX-License-Identifier: GPL-2.0 */
/* Where a program's instructions came from: files, lines and inlined calls, out of DWARF. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_H

#include "cs-etm-tool/symbols/program.h"

/* The most bytes that may lie between a function's entry and the code that DWARF describes. */
#define MAX_PATCH_AREA 256

struct address_range {
	uint64_t start, end;
};

struct source_position {
	/* Joined to the directory of compilation; never NULL. Equal paths are equal pointers. */
	const char *file;
	uint32_t line; /* 0 for code that the compiler ties to no line */
	uint32_t column, discriminator;
};

/* What the debug information of one compilation unit is like. */
struct source_origin {
	const char *producer;	 /* the compiler and its version; never NULL */
	const char *missing_dwo; /* the file that has its functions, if that was not found */
	bool has_first_lines;	 /* of functions, which Clang's -gline-tables-only leaves out */
	/* As by GCC when it optimises: a statement's row stays put when its instructions move. */
	bool marks_statements;
};

/* One copy of a function's code: out of line, or inlined at one place. */
struct source_function {
	const char *name;		      /* the linkage name, if it has one; never NULL */
	struct source_position declared;      /* where its definition starts */
	const struct source_function *caller; /* what it was inlined into; NULL if out of line */
	struct source_position call;	      /* and where, in @caller */
	const char *symbol; /* of a copy in its unit that is not inlined; NULL if none has one */
	const struct source_origin *origin;
	uint64_t entry; /* where it is entered; of an inlined copy, as nearly as DWARF tells */
	struct address_range *parts; /* where its code lies: at least one, empty if none is left */
	size_t nr_parts;
};

/* The instructions from @start up to, but without, @end all come from one place. */
struct source_span {
	uint64_t start, end;
	struct source_position position;
	const struct source_function *function; /* the innermost; NULL if DWARF names none */
};

/* A statement of the source starts just before the instruction at @address. */
struct source_statement {
	uint64_t address;
	struct source_position position;
	const struct source_function *function; /* whose text holds it; NULL if DWARF names none */
};

/*
 * Finds the debug information: in the program, or in a separate file by build ID, by debug link or
 * through debuginfod. Fails with -ENODATA if there are no line tables. Calling it first is
 * optional; calling it last tells whether a lookup ran out of memory.
 */
int program__load_source(struct program *program);

/* The span that holds @address, or NULL. Only the compilation unit around it is read. */
const struct source_span *program__source(struct program *program, uint64_t address);

/* The first span that ends after @address, or NULL. Steps through all from address 0. */
const struct source_span *program__next_source(struct program *program, uint64_t address);

/* Points @first at the statements in one of a function's parts, in order. Returns how many. */
size_t program__statements(struct program *program, struct address_range part,
			   const struct source_statement **first);

/* Of the unit that holds @address, or NULL. */
const struct source_origin *program__origin(struct program *program, uint64_t address);

/* The function whose code, with all that was inlined into it, holds @address. May be NULL. */
const struct source_function *program__function(struct program *program, uint64_t address);

/* What @function was inlined into in the end, or else itself. */
const struct source_function *source_function__outermost(const struct source_function *function);

/* Whether @a and @b were defined at one place. */
static inline bool source_function__same_definition(const struct source_function *a,
						    const struct source_function *b)
{
	return a->declared.file == b->declared.file && a->declared.line == b->declared.line;
}

/* Whether GCC split @function off its caller and inlined it back, so that the two are one. */
bool source_function__is_rejoined(const struct source_function *function);

/* Whether @function is a part that GCC split off a function, and that only its head calls. */
bool source_function__is_split_off(const struct source_function *function);

/* The function that @function, if it was rejoined, is a part of; or else itself. */
const struct source_function *source_function__whole(const struct source_function *function);

#endif

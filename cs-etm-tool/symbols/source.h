/* SPDX-License-Identifier: GPL-2.0 */
/* Where a program's instructions came from: files, lines and inlined calls, out of DWARF. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_H

#include "cs-etm-tool/symbols/program.h"

struct address_range {
	uint64_t start, end;
};

struct source_position {
	const char *file; /* joined to the directory of compilation; never NULL */
	uint32_t line;	  /* 0 for code that the compiler ties to no line */
	uint32_t discriminator;
};

/* One copy of a function's code: out of line, or inlined at one place. */
struct source_function {
	const char *name;		      /* the linkage name, if it has one; never NULL */
	struct source_position declared;      /* where its definition starts */
	const struct source_function *caller; /* what it was inlined into; NULL if out of line */
	struct source_position call;	      /* and where, in @caller */
	const char *producer;		      /* the compiler and its version; never NULL */
	uint64_t entry; /* where it is entered; of an inlined copy, as nearly as DWARF tells */
	struct address_range *parts; /* where its code lies: at least one */
	size_t nr_parts;
};

/* The instructions from @start up to, but without, @end all come from one place. */
struct source_span {
	uint64_t start, end;
	struct source_position position;
	const struct source_function *function; /* the innermost; NULL if DWARF names none */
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

/* The function whose code, with all that was inlined into it, holds @address. May be NULL. */
const struct source_function *program__function(struct program *program, uint64_t address);

/* What @function was inlined into in the end, or else itself. */
const struct source_function *source_function__outermost(const struct source_function *function);

/* Whether GCC split @function off its caller and inlined it back, so that the two are one. */
bool source_function__is_rejoined(const struct source_function *function);

#endif

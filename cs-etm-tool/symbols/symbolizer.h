/* SPDX-License-Identifier: GPL-2.0 */
/* Puts names to the addresses in a session's samples, quickly enough to do so for each branch. */
#ifndef CS_ETM_TOOL_SYMBOLS_SYMBOLIZER_H
#define CS_ETM_TOOL_SYMBOLS_SYMBOLIZER_H

#include <cs-etm/session.h>

#include "cs-etm-tool/symbols/program.h"

struct symbolizer;

/* The pointers stay valid, and equal for equal things, until the symbolizer is deleted. */
struct place {
	const struct cs_etm_binary *binary; /* NULL if nothing is mapped there */
	struct program *program;	    /* NULL if the binary's file cannot be read */
	const struct symbol *symbol;	    /* NULL if no function is known there */
	/* In @program; failing that the offset in @binary; failing that the address as given. */
	uint64_t address;
};

/* @paths may be NULL, and is copied. Delete the symbolizer before its session. */
int symbolizer__new(struct cs_etm_session *session, const struct debug_paths *paths,
		    struct symbolizer **symbolizer);
void symbolizer__delete(struct symbolizer *symbolizer);

/* What lies at @address in @space, as a sample gives them. */
struct place symbolizer__find(struct symbolizer *symbolizer, uint32_t space, uint64_t address);

/* The program behind one of the session's binaries, or NULL. The symbolizer owns it. */
struct program *symbolizer__program(struct symbolizer *symbolizer,
				    const struct cs_etm_binary *binary);

#endif

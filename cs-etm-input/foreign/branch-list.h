/* SPDX-License-Identifier: GPL-2.0 */
/*
 * simpleperf's branch lists: for each binary, how often the trace gave an address and then one
 * particular series of atoms. One is a file of its own (`simpleperf inject --output branch-list`)
 * or a feature section (`simpleperf record --decode-etm`), and either way the recording holds it.
 */
#ifndef CS_ETM_INPUT_FOREIGN_BRANCH_LIST_H
#define CS_ETM_INPUT_FOREIGN_BRANCH_LIST_H

#include "cs-etm-input/recording.h"

struct branch_path {
	/* As the binary was linked, with bit 0 set for T32; in a module it counts from .text. */
	uint64_t address;
	bool is_offset;	      /* @address counts from the binary's anchor instead */
	const uint8_t *atoms; /* a bit each, from bit 0 of the first byte on; set if taken */
	uint64_t nr_atoms, count;
};

/* Each returns 0 to go on. A binary comes before its paths, and may come again. */
struct branch_list_visitor {
	int (*binary)(void *context, const struct cs_etm_binary *binary);
	int (*path)(void *context, const struct branch_path *path);
	void *context;
};

/* Whether a file whose first 8 bytes are at @start could be a branch list. */
bool branch_list__may_start(const uint8_t *start);

/* Moves the recording's file to its @branch_list if it is one, and otherwise does nothing. */
int branch_list__load(struct cs_etm_recording *recording);

/* Damage ends the visit with a warning; it is not an error. */
int branch_list__visit(struct cs_etm_recording *recording,
		       const struct branch_list_visitor *visitor);

#endif

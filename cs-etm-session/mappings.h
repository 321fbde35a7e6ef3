/* SPDX-License-Identifier: GPL-2.0 */
/* An interval tree of every mapping that an address space ever had. */
#ifndef CS_ETM_SESSION_MAPPINGS_H
#define CS_ETM_SESSION_MAPPINGS_H

#include "cs-etm-base/base.h"

struct mapping {
	uint64_t start, end;
	uint64_t offset;       /* of @start in the binary */
	struct binary *binary; /* NULL for a patch to the kernel's code */
	uint32_t born;	       /* the version of the space that first has it */
	uint32_t rank;	       /* of two that overlap, the higher is on top */

	struct mapping *children[2];
	uint64_t furthest_end;	       /* in this subtree, */
	uint32_t first_born, top_rank; /* and these too */
	uint8_t patch[];
};

/* The mappings born before @limit and ranked above @floor. A visit may raise that as it goes. */
struct mapping_filter {
	uint32_t limit, floor;
	bool (*visit)(struct mapping_filter *filter, const struct mapping *mapping);
};

/* Takes over @mapping, which came from malloc(). */
void mappings__insert(struct mapping **root, struct mapping *mapping);

/* Visits those that overlap @start to @end, until a visit returns true. Returns whether one did. */
bool mappings__visit(const struct mapping *root, uint64_t start, uint64_t end,
		     struct mapping_filter *filter);

void mappings__free(struct mapping *root);

#endif

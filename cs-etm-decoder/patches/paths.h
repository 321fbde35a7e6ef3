/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds every path through patchable code that fits an excerpt. A condition, such as a CPU feature
 * or a static key, chooses between the two forms of each of its sites. The wrong form spends an atom
 * too many or too few, or leads elsewhere, and so seldom fits.
 */
#ifndef CS_ETM_DECODER_PATCHES_PATHS_H
#define CS_ETM_DECODER_PATCHES_PATHS_H

#include "cs-etm-base/array.h"
#include "cs-etm-decoder/patches/excerpt.h"

#define NO_CONDITION UINT32_MAX

struct patchable_span {
	uint64_t start, end;
	const uint8_t *forms[2]; /* of @start, by the condition's value; NULL if unknown */
	uint32_t condition;	 /* or NO_CONDITION, for code that has the first form only */
};

struct patchable_code {
	/* False if no code is known at @address. */
	bool (*find)(struct patchable_code *code, uint64_t address, struct patchable_span *span);
	/* Whether the trace ever comes back to @address, which follows a call. */
	bool (*is_returned_to)(struct patchable_code *code, uint64_t address);
};

/* What a path takes to be so. */
struct assumption {
	uint32_t condition : 31, value : 1;
};

enum path_fit {
	FIT_ODD,       /* the atoms fit, but its last branch goes where such a branch seldom does */
	FIT_PLAUSIBLE, /* nothing speaks against it */
	FIT_CONFIRMED, /* the code predicts the address that ends the excerpt */
};

struct path {
	uint64_t last_call; /* the address after it, or 0 */
	uint32_t outline;   /* the same for paths that make the same calls and end in one place */
	uint32_t first_assumption;
	uint8_t nr_assumptions;
	uint8_t nr_before_call; /* of the assumptions */
	uint8_t fit;		/* enum path_fit */
	bool lost_call;		/* it makes a call that is never seen to return */
};

/* A zeroed one is empty. */
struct paths {
	ARRAY(struct path) all;
	ARRAY(struct assumption) assumptions;
};

/* Appends the paths that fit. Returns how many: 0 also if there are too many to try; or -ENOMEM. */
int paths__find(struct paths *paths, struct patchable_code *code, const struct etm4_config *config,
		const struct excerpt *excerpt);

void paths__free(struct paths *paths);

#endif

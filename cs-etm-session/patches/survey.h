/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of one survey share. Private to this directory. */
#ifndef CS_ETM_SESSION_PATCHES_SURVEY_H
#define CS_ETM_SESSION_PATCHES_SURVEY_H

#include "cs-etm-session/patches/census.h"
#include "cs-etm-session/patches/patches.h"

struct survey {
	struct machine *machine;
	struct binary *kernel, *guest; /* either may be NULL */
	struct census census;
	struct map clues; /* by (an excerpt's hash, 0): its index in the evidence */

	/* The kernel's code, as the excerpt in hand saw it. */
	struct patchable_code code;
	const struct surveyed_source *source;
	uint32_t view;
	uint64_t trampoline; /* if set: the address at which it is supposed to be */
	int err;
};

/* Points the survey's code at what @kept ran over, and returns it whole. */
struct excerpt survey__turn_to(struct survey *survey, const struct kept_excerpt *kept);

/* These return 0 or a negative errno. */

/* Maps the kernel's trampoline, if the census shows where it is. Sets patches.knows_entry. */
int survey__find_trampoline(struct survey *survey);

/* Gives each source of @plan the settings that the verdicts call for. */
int survey__schedule(struct survey *survey, const fragment_array *plan);

#endif

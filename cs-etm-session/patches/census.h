/* SPDX-License-Identifier: GPL-2.0 */
/* Collects the different excerpts of kernel trace in a plan. It is the same on any number of threads. */
#ifndef CS_ETM_SESSION_PATCHES_CENSUS_H
#define CS_ETM_SESSION_PATCHES_CENSUS_H

#include "cs-etm-session/patches/pieces.h"

struct kept_excerpt {
	struct excerpt excerpt; /* without its atoms: see excerpt_list__get() */
	uint32_t first_word;
	uint32_t source; /* in which it first ran */
};

struct excerpt_list {
	ARRAY(struct kept_excerpt) items;
	ARRAY(uint64_t) words;
};

/* A zeroed one is empty. */
struct census {
	surveyed_sources sources;
	struct excerpt_list distinct;
	struct map starts; /* by (address, 0): whether a branch ever led there */
	uint64_t *hashes;  /* an open table */
	size_t nr_hashes, room;

	/* Optional. Is asked now and then; returns 0, PIECES_STOP or a negative errno. */
	int (*has_enough)(struct census *census);
};

/* Returns 0 or a negative errno. */
int census__take(struct census *census, const struct machine *machine, const fragment_array *plan,
		 unsigned int nr_threads);
void census__free(struct census *census);

bool census__is_repeated(const struct census *census, const struct excerpt *excerpt);

static inline struct excerpt excerpt_list__get(const struct excerpt_list *list,
					       const struct kept_excerpt *kept)
{
	struct excerpt excerpt = kept->excerpt;

	excerpt.atoms = excerpt.nr_atoms ? list->words.items + kept->first_word : NULL;
	return excerpt;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Weighs what the excerpts say of each condition. Where all the paths that fit an excerpt assume the
 * same, that is so. What is settled in this way rules out paths of other excerpts, and so on.
 */
#ifndef CS_ETM_DECODER_PATCHES_EVIDENCE_H
#define CS_ETM_DECODER_PATCHES_EVIDENCE_H

#include "cs-etm-base/map.h"
#include "cs-etm-decoder/patches/paths.h"

enum verdict {
	VERDICT_FALSE,
	VERDICT_TRUE,
	VERDICT_UNSEEN,	 /* none of its sites has run */
	VERDICT_UNCLEAR, /* they have, and the trace fits either, which lead to different calls */
	VERDICT_VARIES,	 /* it changed during the trace */
};

struct condition {
	bool can_change;
	bool usual;	 /* its value as the code was built or copied */
	bool is_trusted; /* that holds unless the trace says otherwise */
	uint8_t verdict; /* enum verdict */
	bool is_assumed; /* the verdict is only its usual value, for want of evidence */
	uint32_t votes[2];
};

/* An excerpt that passes a patch site. */
struct clue {
	uint32_t first_path, nr_paths;
	bool repeated; /* it ran more than once, so damage did not make it */
};

/* A zeroed one is empty. */
struct evidence {
	ARRAY(struct condition) conditions;
	ARRAY(struct clue) clues;
	struct paths paths;
	struct map
		plain_calls; /* by (the address after one, 0): excerpts that are no clues make it */
};

/* Makes @excerpt the last clue, if it is one. Returns whether it is, or -ENOMEM. */
int evidence__add(struct evidence *evidence, struct patchable_code *code,
		  const struct etm4_config *config, const struct excerpt *excerpt, bool repeated);

/* Gives each condition its verdict; one that cannot change keeps its value. Returns 0 or -ENOMEM. */
int evidence__settle(struct evidence *evidence);

/* Fills @shown with what @clue shows of conditions that vary. Returns how many: at most 255. */
unsigned int evidence__shown_by(const struct evidence *evidence, const struct clue *clue,
				struct assumption *shown);

/* Keeps the conditions. */
void evidence__forget_clues(struct evidence *evidence);
void evidence__free(struct evidence *evidence);

#endif

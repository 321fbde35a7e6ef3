/* SPDX-License-Identifier: GPL-2.0 */
/* The places in one binary where the kernel may have changed the code. */
#ifndef CS_ETM_SESSION_PATCHES_SITES_H
#define CS_ETM_SESSION_PATCHES_SITES_H

#include <cs-etm/patch.h>

#include "cs-etm-base/array.h"
#include "cs-etm-decoder/code.h"

struct sites {
	ARRAY(struct cs_etm_patch) all;
	uint64_t trampoline, trampoline_size;
};

/* Readies @sites, which may be NULL, for sites__find(). */
void sites__sort(struct sites *sites);
void sites__delete(struct sites *sites);

/* The site at @offset, or NULL. Narrows @span, which counts in offsets, to it or to lie clear of all. */
const struct cs_etm_patch *sites__find(const struct sites *sites, uint64_t offset,
				       struct code_span *span);

/* Whether the two forms differ in a way that trace can show. */
bool site__affects_flow(const struct cs_etm_patch *site, bool waits_are_traced);

#endif

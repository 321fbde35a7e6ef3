/* SPDX-License-Identifier: GPL-2.0 */
/* Selects the view for each context. */
#ifndef CS_ETM_DECODER_OPENCSD_CONTEXT_H
#define CS_ETM_DECODER_OPENCSD_CONTEXT_H

#include "cs-etm-decoder/opencsd/state.h"

/* Takes the IDs and the level of a MARK_CONTEXT, and gives out the whole context. */
void opencsd__give_context(struct opencsd *opencsd, const struct mark *mark);

#endif

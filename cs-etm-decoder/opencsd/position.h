/* SPDX-License-Identifier: GPL-2.0 */
/* Where execution is. The rules are those of the native engine. */
#ifndef CS_ETM_DECODER_OPENCSD_POSITION_H
#define CS_ETM_DECODER_OPENCSD_POSITION_H

#include "cs-etm-decoder/opencsd/state.h"

/* Gives a gap, after which nothing is known until the next address. */
void opencsd__lose(struct opencsd *opencsd, enum cs_etm_loss_cause cause, uint64_t address);

/* The same, but until the next sync point. */
void opencsd__lose_sync(struct opencsd *opencsd, enum cs_etm_loss_cause cause);

/* The trace contradicts the code. */
void opencsd__contradict(struct opencsd *opencsd);

/* A packet says where execution is. */
void opencsd__arrive(struct opencsd *opencsd, uint64_t address, bool with_context);

/* More has run. Returns whether it is known from where; gives a gap if it should have been. */
bool opencsd__is_on_track(struct opencsd *opencsd);

/* Moves past @range, which leads to the location @target if it ends in a taken direct branch. */
void opencsd__walk(struct opencsd *opencsd, const struct range *range, uint64_t target);

/* Takes back the last range, if it is still in doubt. */
void opencsd__step_back(struct opencsd *opencsd);

/* Goes to the top of the return stack. False, after a gap, if that is empty. */
bool opencsd__pop_return(struct opencsd *opencsd);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives other events' samples the stacks that the trace had when they were taken. It notes those
 * samples in the first pass. When one is asked about, it decodes on until that one's place must have
 * gone by, keeping the HISTORY samples meanwhile, and has places.c match the two.
 */
#ifndef CS_ETM_SESSION_HISTORY_FINDER_H
#define CS_ETM_SESSION_HISTORY_FINDER_H

#include <cs-etm/session.h>

struct history_finder;

/* If @opts asks for one, makes @finder and points the callbacks in @opts at it. */
int history_finder__new(struct cs_etm_session *session, struct cs_etm_session_opts *opts,
			struct history_finder **finder);

/* @finder may be NULL, here and below. Returns 0 or -ENOMEM. */
int history_finder__add_record(struct history_finder *finder, const void *record);
void history_finder__delete(struct history_finder *finder);

#endif

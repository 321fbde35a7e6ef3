/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives back the memory that only decoding needs, so that the host has it for what it makes of the
 * results. There is some for each thread, so each frees its part.
 */
#ifndef CS_ETM_SESSION_SCHEDULE_CLEAN_UP_H
#define CS_ETM_SESSION_SCHEDULE_CLEAN_UP_H

#include "cs-etm-session/schedule/feed.h"

/* All trace is decoded and written. More may still follow. Returns 0 or -ENOMEM. */
int dispatch__clean_up(struct dispatch *dispatch);

#endif

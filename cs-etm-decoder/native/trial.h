/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the code changed during a buffer and no clock says when, the trace itself can tell which
 * version ran: against the wrong code, its atoms and addresses soon stop making sense.
 */
#ifndef CS_ETM_DECODER_TRIAL_H
#define CS_ETM_DECODER_TRIAL_H

#include "cs-etm-decoder/native/native.h"

/*
 * Narrows the view of @after, the state that a context leads to, to the candidate
 * that fits @rest best. @native lends its configuration, code and cache. Returns 0, a negative
 * errno, or NEEDS_MORE_BYTES: at most ETM4_LOOKAHEAD.
 */
int trial__narrow_view(const struct native *native, struct native_state *after,
		       const struct native_input *rest);

#endif

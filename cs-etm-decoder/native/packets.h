/* SPDX-License-Identifier: GPL-2.0 */
/* The native engine's packet loop: sync, context and time. */
#ifndef CS_ETM_DECODER_NATIVE_PACKETS_H
#define CS_ETM_DECODER_NATIVE_PACKETS_H

#include "cs-etm-decoder/native/state.h"

/*
 * May change the view of @after, the state that a context leads to, by what
 * @rest holds. Returns 0, NEEDS_MORE_BYTES, or a negative errno.
 */
typedef int narrow_view_fn(const struct native *native, struct native_state *after,
			   const struct native_input *rest);

/* As native__decode(). @narrow_view is not needed with UNTIL_VIEW_ENDS. */
int native__decode_packets(struct native *native, struct native_input *input,
			   narrow_view_fn *narrow_view, struct batch *out);

#endif

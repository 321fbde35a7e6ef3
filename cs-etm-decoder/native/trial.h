/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the code changed during a buffer and no clock says when, the trace itself can tell which
 * version ran: against the wrong code, its atoms and addresses soon stop making sense.
 */
#ifndef CS_ETM_DECODER_TRIAL_H
#define CS_ETM_DECODER_TRIAL_H

#include "cs-etm-decoder/native/native.h"

/*
 * Narrows the view of @after, the state that an address with a context leads to, to the candidate
 * that fits @rest best. @native lends its configuration, code and cache. Returns 0, a negative
 * errno, or NEEDS_MORE_BYTES: at most ETM4_LOOKAHEAD.
 */
int trial__narrow_view(const struct native *native, struct native_state *after,
		       const struct native_input *rest);

/* What follows a packet that gave an A64 address and a context. */
struct sequel {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
	bool last; /* no bytes follow these */
};

/* Whether the view that was selected for @context stands for several. */
bool trial__is_needed(struct code_source *code, const struct context *context);

/*
 * Narrows @context's view to the one that fits @sequel best. @engine lends its configuration, code
 * and cache. Returns 0, a negative errno, or 1 if it takes more bytes: at most ETM4_LOOKAHEAD.
 */
int trial__choose_view(const struct native *engine, const struct sequel *sequel,
		       struct context *context);

#endif

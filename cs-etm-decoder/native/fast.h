/* SPDX-License-Identifier: GPL-2.0 */
/* The native engine's fast path: atoms, the addresses that they call for, and timestamps. */
#ifndef CS_ETM_DECODER_NATIVE_FAST_H
#define CS_ETM_DECODER_NATIVE_FAST_H

#include "cs-etm-decoder/native/native.h"
#include "cs-etm-decoder/step-cache.h"

/* The fast path starts no packet this close to its end, so that it can read and skip freely. */
#define NATIVE_FAST_MARGIN 64

/*
 * Decodes from @input->done for as long as nothing unusual happens, adding only to the log and the
 * stamps of @out. The address must be known. Returns a negative errno, or how many atoms it has
 * taken of the packet where it stopped.
 */
int native__decode_fast(struct native *native, const struct code_key *key,
			struct native_input *input, struct batch *out);

#endif

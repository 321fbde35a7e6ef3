/* SPDX-License-Identifier: GPL-2.0 */
/* The native engine's fast path: atoms, the addresses that they call for, and timestamps. */
#ifndef CS_ETM_DECODER_NATIVE_FAST_H
#define CS_ETM_DECODER_NATIVE_FAST_H

#include "cs-etm-decoder/native/pass.h"

/* The longest turn: its atoms, and a 64-bit address. The fast path starts none so close to its end. */
#define NATIVE_FAST_MARGIN (STEP_PACKETS + 9)

/*
 * Decodes for as long as nothing unusual happens, adding only to the log and the stamps, and moves
 * the checkpoint along. The location must be known, and placed. Returns a negative errno, or how
 * many atoms it has taken of the packet where it stopped.
 */
int pass__decode_fast(struct pass *pass);

#endif

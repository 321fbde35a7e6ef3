/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The native engine: ETMv4 and ETE, decoded from a cache of the code's steps.
 *
 *   native.c
 *   └─▶ trial.c              which of several views fits
 *       └─▶ packets.c        sync, context and time
 *           ├─▶ speculation.c    what will be committed
 *           └─▶ flow.c           follows the code, atom by atom
 *               └─▶ fast.c       and step by step
 *                   └─▶ pass.c   output, gaps and doubt
 *
 * Atoms fit almost any code, so ranges are given out only once an address or an exception has
 * confirmed them. The bytes of those that are still unconfirmed are left for the next call.
 */
#ifndef CS_ETM_DECODER_NATIVE_H
#define CS_ETM_DECODER_NATIVE_H

#include "cs-etm-decoder/native/state.h"

/* The most bytes that one batch may be decoded from. */
#define NATIVE_MAX_BYTES (160u << 10)

/* Whether the native engine can decode what @unit emits. */
bool native__applies(const struct cs_etm_unit *unit);

/* Readies @native for the start of a unit's bytes. */
void native__init(struct native *native, const struct cs_etm_unit *unit, struct code_source *code,
		  struct step_cache *cache);

/*
 * Appends to @out, which must hold no steps of another cache. Returns an enum native_result, or a
 * negative errno: -ENOMEM, or the code source's. Damaged trace is a gap, not an error.
 */
int native__decode(struct native *native, struct native_input *input, struct batch *out);

/* Whether bytes that start by giving a range from state @b would give the same packets from @a. */
bool native_state__continues_as(const struct native_state *a, const struct native_state *b);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Deframing with SSSE3 or NEON. */
#ifndef CS_ETM_DECODER_FRAMES_VECTOR_H
#define CS_ETM_DECODER_FRAMES_VECTOR_H

#include "cs-etm-decoder/frames.h"

bool frames__have_vectors(void);

/*
 * Splits frames for as long as each has at most one ID byte, and its stream has room. The current
 * stream must have room for all of them and one more. Returns the first frame that it left.
 */
const uint8_t *frames__split_vectors(struct deframer *deframer, const uint8_t *at,
				     const uint8_t *end);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The return stack of ETMv4 and ETE. OpenCSD's own goes astray in code that cannot be read, and
 * crashes when it runs empty. So it is told that there is none, and skips the atoms after a branch
 * that has no address. We then slip it the address from our stack, and those atoms again.
 */
#ifndef CS_ETM_DECODER_OPENCSD_RETURNS_H
#define CS_ETM_DECODER_OPENCSD_RETURNS_H

#include "cs-etm-decoder/opencsd/state.h"

/* Like tree__feed(), for held bytes. */
size_t opencsd__feed_with_returns(struct opencsd *opencsd, uint64_t from, size_t size);

/* Must see each packet of such a feed first. Returns true if it made a stand-in of it. */
bool opencsd__swap_packet(struct opencsd *opencsd, ocsd_etmv4_i_pkt *packet);

#endif

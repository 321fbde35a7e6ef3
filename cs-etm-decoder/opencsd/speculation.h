/* SPDX-License-Identifier: GPL-2.0 */
/* OpenCSD crashes on a mispredict unless it finds its atom at once, so we keep count for it. */
#ifndef CS_ETM_DECODER_OPENCSD_SPECULATION_H
#define CS_ETM_DECODER_OPENCSD_SPECULATION_H

#include "cs-etm-decoder/opencsd/state.h"

/* Takes note of @packet. False if OpenCSD must not be given it. */
bool opencsd__may_speculate(struct opencsd *opencsd, const ocsd_etmv4_i_pkt *packet);

#endif

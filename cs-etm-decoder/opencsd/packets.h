/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the packets of ETMv4 and ETE on their way to OpenCSD's decoder. */
#ifndef CS_ETM_DECODER_OPENCSD_PACKETS_H
#define CS_ETM_DECODER_OPENCSD_PACKETS_H

#include "cs-etm-decoder/opencsd/state.h"

/* OpenCSD's FnDefPktDataMon. */
void opencsd__on_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			const void *data, uint32_t size, const uint8_t *bytes);

/* Call it once OpenCSD is through with a packet: notices atoms that it skipped. */
void opencsd__check_atoms(struct opencsd *opencsd);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* ETMv3 and PTM. Their addresses come from the packets, and all else from the elements. */
#ifndef CS_ETM_DECODER_OPENCSD_ETM3_H
#define CS_ETM_DECODER_OPENCSD_ETM3_H

#include "cs-etm-decoder/opencsd/state.h"

/* The first two are OpenCSD's FnDefPktDataMon, and the last its FnTraceElemIn. */
void opencsd__on_etm3_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			     const void *data, uint32_t size, const uint8_t *bytes);
void opencsd__on_ptm_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			    const void *data, uint32_t size, const uint8_t *bytes);
ocsd_datapath_resp_t opencsd__on_etm3_element(const void *context, ocsd_trc_index_t index,
					      uint8_t trace_id,
					      const ocsd_generic_trace_elem *element);

#endif

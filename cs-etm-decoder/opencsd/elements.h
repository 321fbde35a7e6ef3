/* SPDX-License-Identifier: GPL-2.0 */
/* Turns what OpenCSD's decoder gives into ranges, exceptions and gaps. */
#ifndef CS_ETM_DECODER_OPENCSD_ELEMENTS_H
#define CS_ETM_DECODER_OPENCSD_ELEMENTS_H

#include "cs-etm-decoder/opencsd/state.h"

/* OpenCSD's FnTraceElemIn. */
ocsd_datapath_resp_t opencsd__on_element(const void *context, ocsd_trc_index_t index,
					 uint8_t trace_id, const ocsd_generic_trace_elem *element);

#endif

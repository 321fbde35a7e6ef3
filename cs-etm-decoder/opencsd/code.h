/* SPDX-License-Identifier: GPL-2.0 */
/* The code of the current view, for OpenCSD and for the checks on it. */
#ifndef CS_ETM_DECODER_OPENCSD_CODE_H
#define CS_ETM_DECODER_OPENCSD_CODE_H

#include "cs-etm-decoder/opencsd/state.h"

/* OpenCSD's Fn_MemAcc_CB. */
uint32_t opencsd__read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			    uint32_t size, uint8_t *buffer);

enum cs_etm_loss_cause opencsd__why_unreadable(struct opencsd *opencsd, uint64_t address);

/* Reads the range of @element as the native engine would: up to its end, or the first atom. */
void opencsd__scan(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		   struct scan *scan);

/* Whether the AArch32 instruction of @element can fail a condition. */
bool opencsd__may_be_conditional(struct opencsd *opencsd, const ocsd_generic_trace_elem *element);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* OpenCSD's decode trees. Each is for one thread at a time. */
#ifndef CS_ETM_DECODER_OPENCSD_TREE_H
#define CS_ETM_DECODER_OPENCSD_TREE_H

#include <cs-etm/report.h>
#include <opencsd/c_api/opencsd_c_api.h>

struct tree_callbacks {
	void *context;
	FnDefPktDataMon on_packet; /* sees each packet before the decoder does */
	FnTraceElemIn on_element;
	Fn_MemAcc_CB read_code;
};

struct tree {
	dcd_tree_handle_t handle;
	struct tree_callbacks callbacks;
};

/* For decoding unframed bytes. -EOPNOTSUPP if OpenCSD cannot, as with data trace. */
int tree__init(struct tree *tree, const struct cs_etm_unit *unit,
	       const struct tree_callbacks *callbacks);
/* For parsing packets alone. It takes one parser, or with @framed one for each trace ID. */
int tree__init_parser(struct tree *tree, bool framed);
int tree__add_parser(struct tree *tree, const struct cs_etm_unit *unit, uint8_t trace_id,
		     FnDefPktDataIn on_packet, void *context);
void tree__exit(struct tree *tree);

/* Empties OpenCSD's cache of code. Any callback but read_code may call this. */
int tree__forget_code(struct tree *tree);

/* Returns how many of the bytes, which start at @offset, were taken without an error. */
size_t tree__feed(struct tree *tree, uint64_t offset, const uint8_t *bytes, size_t size);

/* Sends OCSD_OP_EOT or OCSD_OP_RESET. */
void tree__signal(struct tree *tree, ocsd_datapath_op_t op);

/* OpenCSD's offsets have 32 bits. Restores the rest from an offset that is at or after it. */
static inline uint64_t tree__widen(ocsd_trc_index_t index, uint64_t later)
{
	return later - (uint32_t)(later - index);
}

static inline bool unit__speaks_etm4(const struct cs_etm_unit *unit)
{
	return unit->protocol == CS_ETM_PROTOCOL_ETM4 || unit->protocol == CS_ETM_PROTOCOL_ETE;
}

#endif

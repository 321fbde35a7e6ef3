// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/etm3.h"

#include "cs-etm-decoder/opencsd/context.h"
#include "cs-etm-decoder/opencsd/elements.h"
#include "cs-etm-decoder/opencsd/marks.h"
#include "cs-etm-decoder/opencsd/output.h"
#include "cs-etm-decoder/opencsd/position.h"

/* A packet's address applies only after the packet's own elements. */
static void add_address(struct opencsd *opencsd, uint64_t offset, uint64_t address, ocsd_isa isa)
{
	opencsd__add_value(opencsd, MARK_ADDRESS, offset + 1,
			   (uint32_t)address | (isa == ocsd_isa_thumb2));
}

void opencsd__on_etm3_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			     const void *data, uint32_t size, const uint8_t *bytes)
{
	struct opencsd *opencsd = (struct opencsd *)context;
	uint64_t offset = tree__widen(index, opencsd->now.fed);
	ocsd_etmv3_pkt *packet = (ocsd_etmv3_pkt *)data;
	bool is_sync;

	(void)size, (void)bytes;
	if (op != OCSD_OP_DATA || !opencsd__is_live(opencsd))
		return;
	is_sync = packet->type == ETM3_PKT_I_SYNC || packet->type == ETM3_PKT_I_SYNC_CYCLE;
	opencsd->now.watch.has_info |= is_sync;
	if (!opencsd->now.watch.has_info)
		return;
	/* OpenCSD cancels an instruction only if it had a packet to itself, so we do it instead. */
	if (packet->type == ETM3_PKT_BRANCH_ADDRESS && packet->exception.bits.present &&
	    packet->exception.bits.cancel) {
		packet->exception.bits.cancel = 0;
		opencsd__add_value(opencsd, MARK_CANCEL, offset, 0);
	}
	if (is_sync && packet->isync_info.has_LSipAddress)
		add_address(opencsd, offset, packet->data.addr.val, packet->curr_isa);
	else if (is_sync ? !packet->isync_info.no_address : packet->type == ETM3_PKT_BRANCH_ADDRESS)
		add_address(opencsd, offset, packet->addr.val, packet->curr_isa);
	else if (packet->type == ETM3_PKT_P_HDR && packet->atom.num)
		opencsd__add_value(opencsd, MARK_ATOMS, offset, 0);
}

void opencsd__on_ptm_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			    const void *data, uint32_t size, const uint8_t *bytes)
{
	struct opencsd *opencsd = (struct opencsd *)context;
	uint64_t offset = tree__widen(index, opencsd->now.fed);
	const ocsd_ptm_pkt *packet = data;
	struct progress *now = &opencsd->now;

	(void)size, (void)bytes;
	if (op != OCSD_OP_DATA || !opencsd__is_live(opencsd))
		return;
	/* Nothing lags in PTM. An indirect branch that ended in an atom has no address to come. */
	opencsd__take_marks(opencsd, offset);
	if (now->watch.is_atom && now->position == POSITION_AWAITED)
		opencsd__contradict(opencsd);
	now->watch.is_atom = packet->type == PTM_PKT_ATOM;
	if (packet->type == PTM_PKT_I_SYNC) {
		now->watch.has_info = true;
		now->nr_returns = 0;
	}
	if (now->watch.has_info &&
	    (packet->type == PTM_PKT_I_SYNC || packet->type == PTM_PKT_BRANCH_ADDRESS))
		add_address(opencsd, offset, packet->addr.val, packet->curr_isa);
}

static void give_context(struct opencsd *opencsd, const ocsd_pe_context *from)
{
	struct mark mark = {
		.offset = opencsd->now.offset,
		.value = UNKNOWN_ADDRESS,
		.context = { .context_id = from->context_id,
			     .vmid = from->vmid,
			     .has_context_id = from->ctxt_id_valid,
			     .has_vmid = from->vmid_valid,
			     .level = from->exception_level == ocsd_EL2 ? 2 : UNKNOWN_LEVEL },
		.aarch32 = true,
	};

	opencsd__give_context(opencsd, &mark);
}

ocsd_datapath_resp_t opencsd__on_etm3_element(const void *context, ocsd_trc_index_t index,
					      uint8_t trace_id,
					      const ocsd_generic_trace_elem *element)
{
	ocsd_datapath_resp_t response = opencsd__on_element(context, index, trace_id, element);
	struct opencsd *opencsd = (struct opencsd *)context;
	bool overflow = element->trace_on_reason == TRACE_ON_OVERFLOW;

	if (response != OCSD_RESP_CONT)
		return response;
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		opencsd__lose(opencsd, overflow ? CS_ETM_LOSS_OVERFLOW : CS_ETM_LOSS_NONE,
			      UNKNOWN_ADDRESS);
		if (!opencsd->now.has_context)
			give_context(opencsd, &(ocsd_pe_context){});
		return response;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		give_context(opencsd, &element->context);
		return response;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN: /* atoms follow an indirect branch in its packet */
		opencsd__is_on_track(opencsd);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		if (opencsd->unit.profile == CS_ETM_PROFILE_M)
			opencsd__take_exception_return(opencsd);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		opencsd->now.watch.ticks = element->timestamp;
		opencsd__give_ticks(opencsd, element->timestamp);
		break;
	default:
		break;
	}
	if (element->has_cc)
		opencsd__give_cycles(opencsd, element->cycle_count);
	return response;
}

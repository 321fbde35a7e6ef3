// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/packets.h"

#include "cs-etm-decoder/opencsd/marks.h"
#include "cs-etm-decoder/opencsd/position.h"
#include "cs-etm-decoder/opencsd/returns.h"
#include "cs-etm-decoder/opencsd/speculation.h"

#define RETURN_IS_TARGET 2 /* an exception packet's E1:E0 */

void opencsd__check_atoms(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;

	if (now->watch.atoms && now->position != POSITION_LOST) {
		now->offset = now->watch.end - 1;
		if (now->position == POSITION_AWAITED)
			opencsd__contradict(opencsd);
		else
			opencsd__lose(opencsd, CS_ETM_LOSS_UNSUPPORTED, UNKNOWN_ADDRESS);
	}
	now->watch.atoms = 0;
}

static uint64_t address_of(const ocsd_etmv4_i_pkt *packet)
{
	return packet->v_addr.val | packet->v_addr_ISA;
}

static void add_context(struct opencsd *opencsd, uint64_t offset, const ocsd_etmv4_i_pkt *packet)
{
	const etmv4_context_t *from = &packet->context;
	struct watch *watch = &opencsd->now.watch;
	bool has_address = !watch->has_open && packet->type != ETM4_PKT_I_CTXT;
	struct mark mark = {
		.type = MARK_CONTEXT,
		.offset = watch->has_open ? watch->open.offset : offset,
		.value = has_address ? address_of(packet) : UNKNOWN_ADDRESS,
		.context = { .context_id = from->ctxtID,
			     .vmid = from->VMID,
			     .has_context_id = from->updated_c,
			     .has_vmid = from->updated_v,
			     .level = from->EL },
		.in_exception = watch->has_open,
		.aarch32 = !from->SF,
	};

	if (!from->updated)
		return;
	watch->has_context = watch->open_has_context = true;
	opencsd__add_mark(opencsd, &mark);
}

static void add_address(struct opencsd *opencsd, uint64_t offset, uint64_t address,
			bool with_context)
{
	struct watch *watch = &opencsd->now.watch;
	struct mark mark = { .type = MARK_ADDRESS, .offset = offset, .with_context = with_context };

	if (watch->has_open)
		mark = watch->open;
	if (watch->has_open && !watch->has_context)
		opencsd->now.position = POSITION_LOST;
	watch->has_open = false;
	/* In AArch32 the high half of an address is whatever an earlier one left there. */
	mark.value = opencsd->now.aarch32 && !opencsd->speculates ? (uint32_t)address : address;
	watch->is_tail_chain = mark.type == MARK_EXCEPTION && opencsd->now.aarch32 &&
			       (mark.value | 3) == (ETM4_TAIL_CHAIN_ADDRESS | 3);
	opencsd__add_mark(opencsd, &mark);
}

static void open_mark(struct watch *watch, enum mark_type type, uint64_t offset, bool is_target)
{
	watch->open = (struct mark){ .type = type, .offset = offset, .is_target = is_target };
	watch->has_open = true;
	watch->open_has_context = false;
}

static bool has_context(ocsd_etmv4_i_pkt_type type)
{
	return type >= ETM4_PKT_I_CTXT && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1;
}

static bool is_address(ocsd_etmv4_i_pkt_type type)
{
	return (has_context(type) && type != ETM4_PKT_I_CTXT) ||
	       (type >= ETM4_PKT_I_ADDR_MATCH && type <= ETM4_PKT_I_ADDR_L_64IS1);
}

/* OpenCSD also takes some packets that the unit was not set up to emit. */
static bool is_damaged(const struct opencsd *opencsd, const ocsd_etmv4_i_pkt *packet)
{
	const struct watch *watch = &opencsd->now.watch;
	ocsd_etmv4_i_pkt_type type = packet->type;

	if (watch->has_open && has_context(type))
		return watch->open_has_context;
	if (watch->has_open)
		return !is_address(type) && type != ETM4_PKT_I_OVERFLOW &&
		       type != ETM4_PKT_I_DISCARD;
	if (type == ETM4_PKT_I_TRACE_INFO)
		return packet->curr_spec_depth > opencsd->unit.idr8 ||
		       (packet->pkt_valid.bits.cc_thresh_valid &&
			packet->cc_threshold > ETM4_MAX_CYCLE_THRESHOLD);
	if (type >= ETM4_PKT_I_CCNT_F2 && type <= ETM4_PKT_I_CCNT_F3)
		return !opencsd->config.cycle_counts;
	if (type >= ETM4_PKT_I_COMMIT && type <= ETM4_PKT_I_CANCEL_F3)
		return !opencsd->speculates;
	if (type == ETM4_PKT_I_Q)
		return !opencsd->config.q_elements;
	return type >= ETM4_PKT_I_BAD_SEQUENCE && type <= ETM4_PKT_I_RESERVED_CFG;
}

static void watch_atoms(struct opencsd *opencsd, uint64_t offset, const ocsd_pkt_atom *atoms)
{
	struct progress *now = &opencsd->now;

	if (opencsd->speculates)
		return;
	now->watch.atoms = atoms->num;
	now->watch.atom_bits = atoms->En_bits;
	opencsd__take_marks(opencsd, offset);
	now->offset = offset;
	if (!now->watch.has_context)
		now->position = POSITION_LOST;
	/* Something ran, and no address says where. */
	else if (now->position == POSITION_LOST && !now->gap.cause)
		opencsd__lose(opencsd, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
}

static void watch_packet(struct opencsd *opencsd, uint64_t offset, const ocsd_etmv4_i_pkt *packet)
{
	struct watch *watch = &opencsd->now.watch;

	switch (packet->type) {
	case ETM4_PKT_I_TRACE_INFO:
		if (!watch->has_info)
			watch->speculation.depth = packet->curr_spec_depth;
		if (!watch->has_info && packet->trace_info.bits.in_trans_state)
			opencsd__add_value(opencsd, MARK_TRANSACTION, offset, CS_ETM_FLAG_IN_TX);
		watch->has_info = true;
		watch->ticks = 0;
		opencsd__add_value(opencsd, MARK_TRACE_INFO, offset, 0);
		break;
	case ETE_PKT_I_TRANS_ST:
		opencsd__add_value(opencsd, MARK_TRANSACTION, offset, CS_ETM_FLAG_IN_TX);
		break;
	case ETE_PKT_I_TRANS_COMMIT:
		opencsd__add_value(opencsd, MARK_TRANSACTION, offset, 0);
		break;
	case ETE_PKT_I_TRANS_FAIL:
		opencsd__add_value(opencsd, MARK_TRANSACTION, offset, CS_ETM_FLAG_TX_ABORT);
		break;
	case ETE_PKT_I_PE_RESET:
	case ETM4_PKT_I_TRACE_ON:
		opencsd__add_value(opencsd, MARK_TRACE_ON, offset, 0);
		break;
	case ETM4_PKT_I_TIMESTAMP:
		if (!opencsd->unit.timestamps)
			break;
		watch->ticks = packet->ts.timestamp;
		opencsd__add_value(opencsd, MARK_TIMESTAMP, offset, packet->ts.timestamp);
		break;
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3:
		opencsd__add_value(opencsd, MARK_CYCLES, offset, packet->cycle_count);
		break;
	case ETM4_PKT_I_EXCEPT:
		open_mark(watch, MARK_EXCEPTION, offset,
			  packet->exception_info.addr_interp == RETURN_IS_TARGET);
		break;
	case ETM4_PKT_I_Q:
		open_mark(watch, MARK_Q, offset, false);
		if (packet->Q_pkt.addr_present)
			add_address(opencsd, offset, address_of(packet), false);
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		opencsd__add_value(opencsd, MARK_SOURCE, offset, address_of(packet));
		break;
	case ETM4_PKT_I_EXCEPT_RTN:
		if (opencsd->config.m_profile)
			opencsd__add_value(opencsd, MARK_EXCEPTION_RETURN, offset, 0);
		break;
	case ETM4_PKT_I_OVERFLOW:
		opencsd__stop(opencsd, offset, CS_ETM_LOSS_OVERFLOW);
		break;
	case ETM4_PKT_I_DISCARD: /* OpenCSD wants a sync point after it */
		opencsd__stop(opencsd, offset, CS_ETM_LOSS_NONE);
		break;
	default:
		if (has_context(packet->type))
			add_context(opencsd, offset, packet);
		if (is_address(packet->type))
			add_address(opencsd, offset, address_of(packet), has_context(packet->type));
	}
}

/* A header that is reserved for this version of OpenCSD may be one that came since. */
static enum cs_etm_loss_cause why_refused(const struct opencsd *opencsd, uint64_t offset,
					  const ocsd_etmv4_i_pkt *packet)
{
	struct etm4_packet ours;

	if (packet->type >= ETM4_PKT_I_RESERVED && offset >= opencsd->now.base &&
	    !opencsd->now.watch.has_open &&
	    etm4__parse(&opencsd->config, opencsd__held_at(opencsd, offset),
			opencsd__held_end(opencsd) - offset, &ours) &&
	    ours.type != ETM4_BAD)
		return CS_ETM_LOSS_UNSUPPORTED;
	return CS_ETM_LOSS_BAD_PACKET;
}

/* OpenCSD may walk to a Q element or a source address from a place that was popped or cancelled. */
static bool goes_astray(const struct opencsd *opencsd, ocsd_etmv4_i_pkt_type type)
{
	return (opencsd->unit.return_stack || opencsd->speculates) && type >= ETM4_PKT_I_Q &&
	       type <= ETE_PKT_I_SRC_ADDR_L_64IS1;
}

static void judge_packet(struct opencsd *opencsd, uint64_t offset, const ocsd_etmv4_i_pkt *packet)
{
	if (is_damaged(opencsd, packet))
		opencsd__stop(opencsd, offset, why_refused(opencsd, offset, packet));
	else if (!opencsd->now.watch.has_info && packet->type != ETM4_PKT_I_TRACE_INFO)
		return;
	else if (goes_astray(opencsd, packet->type))
		opencsd__stop(opencsd, offset, CS_ETM_LOSS_UNSUPPORTED);
	else if (opencsd->speculates && !opencsd__may_speculate(opencsd, packet))
		opencsd__stop(opencsd, offset, CS_ETM_LOSS_UNTRACED_PATH);
	else if (packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type <= ETM4_PKT_I_ATOM_F3)
		watch_atoms(opencsd, offset, &packet->atom);
	else
		watch_packet(opencsd, offset, packet);
}

/* OpenCSD lets the numbers in trace info and cycle counts go on for ever. */
static bool is_overlong(const struct opencsd *opencsd, const uint8_t *bytes, uint32_t size,
			bool whole)
{
	struct etm4_packet packet;

	if (size < 4 || (bytes[0] != 0x01 && bytes[0] != 0x03 && bytes[0] != 0x0e))
		return false;
	return etm4__parse(&opencsd->config, bytes, size - whole, &packet);
}

static bool is_aside(ocsd_etmv4_i_pkt_type type)
{
	return type == ETM4_PKT_I_TIMESTAMP || type == ETM4_PKT_I_EVENT ||
	       type == ETE_PKT_I_TS_MARKER || type == ETE_PKT_I_PE_RESET ||
	       type == ETM4_PKT_I_EXCEPT_RTN || type == ETM4_PKT_I_FUNC_RET ||
	       (type >= ETM4_PKT_I_CCNT_F2 && type <= ETM4_PKT_I_CCNT_F3);
}

/* Until a context says AArch64, OpenCSD lets a 32-bit address clear the high half of the last. */
static void keep_high_address_bits(ocsd_etmv4_i_pkt *packet)
{
	packet->pkt_valid.bits.context_valid = 1;
	packet->context.SF = 1;
}

/*
 * The decoder gets this very packet next, and a change of its type is the only way to prevent that.
 * It can crash on damaged trace, and before 1.4.1 on a timestamp among cancelled atoms.
 */
void opencsd__on_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			const void *data, uint32_t size, const uint8_t *bytes)
{
	struct opencsd *opencsd = (struct opencsd *)context;
	ocsd_etmv4_i_pkt *packet = (ocsd_etmv4_i_pkt *)data;
	uint64_t offset = tree__widen(index, opencsd->now.fed);

	if (op != OCSD_OP_DATA ||
	    (opencsd->unit.return_stack && opencsd__swap_packet(opencsd, packet)))
		return;
	if (is_overlong(opencsd, bytes, size, packet->type != ETM4_PKT_I_INCOMPLETE_EOT))
		packet->type = ETM4_PKT_I_BAD_SEQUENCE;
	if (packet->type == ETM4_PKT_I_TRACE_INFO && !opencsd->now.watch.has_context)
		keep_high_address_bits(packet);
	if (opencsd__is_live(opencsd))
		opencsd__check_atoms(opencsd);
	if (opencsd__is_live(opencsd) && packet->type != ETM4_PKT_I_INCOMPLETE_EOT) {
		opencsd->now.watch.end = offset + size;
		opencsd->now.watch.is_tail_chain = false;
		judge_packet(opencsd, offset, packet);
	}
	if (!opencsd__is_live(opencsd))
		packet->type = ETM4_PKT_I_RESERVED;
	else if (is_aside(packet->type) || packet->type == ETM4_PKT_I_INCOMPLETE_EOT)
		packet->type = ETM4_PKT_I_IGNORE;
}

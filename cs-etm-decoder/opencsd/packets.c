// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/state.h"

#define RETURN_IS_TARGET 2 /* an exception packet's E1:E0 */

uint64_t opencsd__next_ticks(struct opencsd *opencsd)
{
	const struct progress *now = &opencsd->now;
	uint64_t ticks = now->watch.ticks, from = now->watch.end;

	for (size_t i = now->next_mark; i < opencsd->marks.nr; i++)
		if (opencsd->marks.items[i].type == MARK_TIMESTAMP)
			return opencsd->marks.items[i].value;
	if (opencsd->etm4 && from >= now->base)
		etm4__peek_timestamp(&opencsd->config, opencsd__held_at(opencsd, from),
				     opencsd__held_end(opencsd) - from, &ticks);
	return ticks ?: UNKNOWN_TICKS;
}

static void stop(struct opencsd *opencsd, enum cs_etm_loss_cause cause)
{
	opencsd__give_gap(opencsd, cause, UNKNOWN_ADDRESS);
	opencsd->now.running = false;
}

/*
 * A kernel patches itself, and OpenCSD can mistake AArch32's instruction set. There the code is the
 * likely culprit, and the next address is good. Elsewhere it is the trace, address history and all.
 */
void opencsd__contradict(struct opencsd *opencsd)
{
	if (opencsd->now.context.level || !opencsd->now.is_a64)
		opencsd__give_gap(opencsd, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
	else
		stop(opencsd, CS_ETM_LOSS_BAD_PACKET);
}

static void arrive(struct opencsd *opencsd, const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	if (opencsd->speculates) {
		/* The address may have been cancelled, and with it the branch that led there. */
		now->position = POSITION_TRACKED;
		return;
	}
	if (now->position == POSITION_WALKED && now->address != mark->value) {
		if (mark->with_context)
			opencsd__give_gap(opencsd, CS_ETM_LOSS_BAD_PACKET, UNKNOWN_ADDRESS);
		else
			opencsd__contradict(opencsd);
	}
	now->position = POSITION_GIVEN;
	now->address = mark->value;
}

static void take_context(struct opencsd *opencsd, const struct mark *mark)
{
	opencsd->now.is_a64 = mark->is_a64;
	/* OpenCSD empties its cache for every context but the one in an exception's address. */
	if (opencsd__give_context(opencsd, &mark->context, mark->value) && mark->in_exception)
		opencsd__fail(opencsd, tree__forget_code(&opencsd->tree));
}

static void take_mark(struct opencsd *opencsd, const struct mark *mark)
{
	opencsd->now.offset = mark->offset;
	switch (mark->type) {
	case MARK_TRACE_INFO:
		opencsd->now.nr_returns = 0;
		break;
	case MARK_TRACE_ON:
		opencsd__give_gap(opencsd, CS_ETM_LOSS_NONE, UNKNOWN_ADDRESS);
		break;
	case MARK_ADDRESS:
		arrive(opencsd, mark);
		break;
	case MARK_CONTEXT:
		take_context(opencsd, mark);
		break;
	case MARK_TIMESTAMP:
		opencsd__give_ticks(opencsd, mark->value);
		break;
	case MARK_CYCLES:
		opencsd__give_cycles(opencsd, mark->value);
		break;
	case MARK_TRANSACTION:
		/* If it may have been cancelled, we wait for OpenCSD to tell of it. */
		if (!opencsd->speculates)
			opencsd__give_transaction(opencsd, mark->value);
		break;
	case MARK_EXCEPTION:
	case MARK_Q:
		break;
	}
}

const struct mark *opencsd__take_marks(struct opencsd *opencsd, uint64_t offset)
{
	size_t *next = &opencsd->now.next_mark;

	for (; *next < opencsd->marks.nr; ++*next) {
		const struct mark *mark = &opencsd->marks.items[*next];

		if (mark->offset > offset)
			return NULL;
		if (mark->offset == offset && mark->type >= MARK_EXCEPTION)
			return mark;
		take_mark(opencsd, mark);
	}
	opencsd->marks.nr = *next = 0;
	return NULL;
}

void opencsd__stop(struct opencsd *opencsd, uint64_t offset, enum cs_etm_loss_cause cause)
{
	opencsd__take_marks(opencsd, offset);
	opencsd->now.offset = offset;
	stop(opencsd, cause);
}

void opencsd__check_atoms(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;

	if (now->watch.atoms && now->position == POSITION_AWAITED) {
		now->offset = now->watch.end - 1;
		opencsd__contradict(opencsd);
	}
	now->watch.atoms = 0;
}

/* Drops the marks that were taken, once they are most of the queue. */
static void compact_marks(struct opencsd *opencsd)
{
	struct mark *marks = opencsd->marks.items;
	size_t *next = &opencsd->now.next_mark;

	if (2 * *next <= opencsd->marks.nr)
		return;
	opencsd->marks.nr -= *next;
	memmove(marks, marks + *next, opencsd->marks.nr * sizeof(*marks));
	*next = 0;
}

static void add_mark(struct opencsd *opencsd, const struct mark *mark)
{
	compact_marks(opencsd);
	opencsd__fail(opencsd, array__push(&opencsd->marks, *mark));
	if (!opencsd->speculates)
		opencsd__take_marks(opencsd, mark->offset);
}

static void add_value(struct opencsd *opencsd, enum mark_type type, uint64_t offset, uint64_t value)
{
	add_mark(opencsd, &(struct mark){ .type = type, .offset = offset, .value = value });
}

static void add_context(struct opencsd *opencsd, uint64_t offset, const ocsd_etmv4_i_pkt *packet)
{
	const etmv4_context_t *from = &packet->context;
	struct watch *watch = &opencsd->now.watch;
	bool may_try = opencsd->config.plain && !watch->has_open && from->SF &&
		       packet->type != ETM4_PKT_I_CTXT && !packet->v_addr_ISA;
	struct mark mark = {
		.type = MARK_CONTEXT,
		.offset = watch->has_open ? watch->open.offset : offset,
		.value = may_try ? packet->v_addr.val : UNKNOWN_ADDRESS,
		.context = { .context_id = from->ctxtID,
			     .vmid = from->VMID,
			     .has_context_id = from->updated_c,
			     .has_vmid = from->updated_v,
			     .level = from->EL },
		.in_exception = watch->has_open,
		.is_a64 = from->SF,
	};

	if (!from->updated)
		return;
	watch->has_context = watch->open_has_context = true;
	add_mark(opencsd, &mark);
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
	mark.value = address;
	add_mark(opencsd, &mark);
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
	if ((type >= ETM4_PKT_I_COMMIT && type <= ETM4_PKT_I_CANCEL_F3) || type == ETM4_PKT_I_Q)
		return opencsd->config.plain;
	return type >= ETM4_PKT_I_BAD_SEQUENCE && type <= ETM4_PKT_I_RESERVED_CFG;
}

static void watch_atoms(struct opencsd *opencsd, const ocsd_pkt_atom *atoms)
{
	struct progress *now = &opencsd->now;

	if (opencsd->speculates)
		return;
	now->watch.atoms = atoms->num;
	now->watch.atom_bits = atoms->En_bits;
	if (!now->watch.has_context)
		now->position = POSITION_LOST;
}

static void watch_packet(struct opencsd *opencsd, uint64_t offset, const ocsd_etmv4_i_pkt *packet)
{
	struct watch *watch = &opencsd->now.watch;

	switch (packet->type) {
	case ETM4_PKT_I_TRACE_INFO:
		if (!watch->has_info)
			watch->speculation.depth = packet->curr_spec_depth;
		if (!watch->has_info && packet->trace_info.bits.in_trans_state)
			add_value(opencsd, MARK_TRANSACTION, offset, CS_ETM_FLAG_IN_TX);
		watch->has_info = true;
		watch->ticks = 0;
		add_value(opencsd, MARK_TRACE_INFO, offset, 0);
		break;
	case ETE_PKT_I_TRANS_ST:
		add_value(opencsd, MARK_TRANSACTION, offset, CS_ETM_FLAG_IN_TX);
		break;
	case ETE_PKT_I_TRANS_COMMIT:
		add_value(opencsd, MARK_TRANSACTION, offset, 0);
		break;
	case ETE_PKT_I_TRANS_FAIL:
		add_value(opencsd, MARK_TRANSACTION, offset, CS_ETM_FLAG_TX_ABORT);
		break;
	case ETE_PKT_I_PE_RESET:
	case ETM4_PKT_I_TRACE_ON:
		add_value(opencsd, MARK_TRACE_ON, offset, 0);
		break;
	case ETM4_PKT_I_TIMESTAMP:
		if (!opencsd->unit.timestamps)
			break;
		watch->ticks = packet->ts.timestamp;
		add_value(opencsd, MARK_TIMESTAMP, offset, packet->ts.timestamp);
		break;
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3:
		add_value(opencsd, MARK_CYCLES, offset, packet->cycle_count);
		break;
	case ETM4_PKT_I_EXCEPT:
		open_mark(watch, MARK_EXCEPTION, offset,
			  packet->exception_info.addr_interp == RETURN_IS_TARGET);
		break;
	case ETM4_PKT_I_Q:
		open_mark(watch, MARK_Q, offset, false);
		if (packet->Q_pkt.addr_present)
			add_address(opencsd, offset, packet->v_addr.val, false);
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
			add_address(opencsd, offset, packet->v_addr.val, has_context(packet->type));
	}
}

static void judge_packet(struct opencsd *opencsd, uint64_t offset, const ocsd_etmv4_i_pkt *packet)
{
	if (is_damaged(opencsd, packet))
		opencsd__stop(opencsd, offset, CS_ETM_LOSS_BAD_PACKET);
	else if (!opencsd->now.watch.has_info && packet->type != ETM4_PKT_I_TRACE_INFO)
		return;
	else if (!opencsd->config.plain && !opencsd__may_speculate(opencsd, packet))
		opencsd__stop(opencsd, offset, CS_ETM_LOSS_UNTRACED_PATH);
	else if (packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type <= ETM4_PKT_I_ATOM_F3)
		watch_atoms(opencsd, &packet->atom);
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
	       type == ETM4_PKT_I_EXCEPT_RTN ||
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
		judge_packet(opencsd, offset, packet);
	}
	if (!opencsd__is_live(opencsd))
		packet->type = ETM4_PKT_I_RESERVED;
	else if (is_aside(packet->type) || packet->type == ETM4_PKT_I_INCOMPLETE_EOT)
		packet->type = ETM4_PKT_I_IGNORE;
}

void opencsd__on_ptm_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			    const void *data, uint32_t size, const uint8_t *bytes)
{
	struct progress *now = &((struct opencsd *)context)->now;
	const ocsd_ptm_pkt *packet = data;

	(void)index, (void)size, (void)bytes;
	if (op != OCSD_OP_DATA)
		return;
	/* A packet's address applies only after the range that it ends. */
	if (now->watch.gave_address)
		now->position = POSITION_TRACKED;
	if (packet->type == PTM_PKT_I_SYNC)
		now->nr_returns = 0;
	now->watch.gave_address =
		packet->type == PTM_PKT_I_SYNC || packet->type == PTM_PKT_BRANCH_ADDRESS;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/elements.h"

#include "cs-etm-decoder/opencsd/code.h"
#include "cs-etm-decoder/opencsd/marks.h"
#include "cs-etm-decoder/opencsd/output.h"
#include "cs-etm-decoder/opencsd/position.h"

static bool is_mark(const struct mark *mark, enum mark_type type)
{
	return mark && mark->type == type;
}

static void give_up(struct opencsd *opencsd)
{
	opencsd__lose(opencsd, CS_ETM_LOSS_UNSUPPORTED, UNKNOWN_ADDRESS);
}

/* Whether OpenCSD walked from where execution was. If it did not, there is a gap or no range. */
static bool starts_in_place(struct opencsd *opencsd, uint64_t start, const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	/* Where the way to a source address is not known, the branch itself still is. */
	if (is_mark(mark, MARK_SOURCE) && now->position == POSITION_LOST) {
		if (without_t32_bit(start) == without_t32_bit(mark->value))
			return now->has_context && now->watch.has_context;
		if (!now->gap.cause)
			give_up(opencsd);
	}
	if (!opencsd__is_on_track(opencsd) ||
	    (is_mark(mark, MARK_EXCEPTION) && now->position == POSITION_RESUMED))
		return false;
	if (now->position == POSITION_TRACKED || start == now->address)
		return true;
	if (is_mark(mark, MARK_SOURCE))
		opencsd__contradict(opencsd);
	else
		give_up(opencsd);
	return false;
}

static bool ends_in_branch(const ocsd_generic_trace_elem *element)
{
	return element->last_i_type == OCSD_INSTR_BR ||
	       element->last_i_type == OCSD_INSTR_BR_INDIRECT;
}

/* Whether an N atom can be right for the last instruction. ETMv3 has an atom for every one. */
static bool may_be_skipped(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
			   const struct scan *scan)
{
	if (scan->range.flags || opencsd->unit.protocol != CS_ETM_PROTOCOL_ETM3)
		return !scan->unconditional;
	return opencsd__may_be_conditional(opencsd, element);
}

static void on_range(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		     const struct mark *mark)
{
	bool to_exception = is_mark(mark, MARK_EXCEPTION), taken = element->last_instr_exec;
	struct scan scan;

	if (!element->num_instr_range ||
	    !starts_in_place(opencsd, element->st_addr | (element->isa == ocsd_isa_thumb2), mark))
		return;
	opencsd__scan(opencsd, element, &scan);
	if (to_exception)
		taken = false;
	else if (is_mark(mark, MARK_Q))
		taken = without_t32_bit(mark->value) != element->en_addr || scan.unconditional;

	/* Towards an address OpenCSD walks on over any branch, and towards an atom over new ones. */
	if (scan.range.end != element->en_addr) {
		if (opencsd->etm4 && !to_exception && scan.spends_atom)
			give_up(opencsd);
		else
			opencsd__contradict(opencsd);
	} else if (to_exception ? element->en_addr > without_t32_bit(mark->value) :
				  !taken && !may_be_skipped(opencsd, element, &scan)) {
		opencsd__contradict(opencsd);
	} else if (taken && ends_in_branch(element) != !!scan.range.flags) {
		give_up(opencsd);
	} else {
		scan.range.flags = taken ? scan.range.flags : 0;
		scan.range.count = element->num_instr_range;
		opencsd__give_range(opencsd, &scan.range);
		opencsd__walk(opencsd, &scan.range, scan.target);
	}
}

static void on_unreadable(struct opencsd *opencsd, uint64_t address, const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	if (now->watch.is_tail_chain || !opencsd__is_on_track(opencsd) ||
	    (is_mark(mark, MARK_EXCEPTION) && now->position == POSITION_RESUMED))
		return;
	if (is_mark(mark, MARK_EXCEPTION) && without_t32_bit(mark->value) < address)
		opencsd__contradict(opencsd);
	else if (!now->gap.cause || now->gap.address == UNKNOWN_ADDRESS)
		opencsd__lose(opencsd, opencsd__why_unreadable(opencsd, address), address);
	now->position = POSITION_LOST;
}

/* ETMv3 and PTM have numbers of their own, but for the M profile. */
static enum exception_class exception_class(const struct opencsd *opencsd, uint16_t number)
{
	if (opencsd->unit.profile == CS_ETM_PROFILE_M && opencsd->etm4)
		return etm4__m_exception_class(number);
	if (opencsd->etm4)
		return etm4__exception_class(number);
	if (opencsd->unit.profile == CS_ETM_PROFILE_M) {
		if (number == 11) /* SVC */
			return EXCEPTION_SYSCALL;
		/* UsageFault, DebugMonitor, MemManage, HardFault and BusFault. */
		return number == 9 || number == 12 || number == 13 || number == 19 || number == 21 ?
			       EXCEPTION_FAULT :
			       EXCEPTION_INTERRUPT;
	}
	switch (number) {
	case 0x2: /* SMC */
	case 0x3: /* entry to Hyp mode */
	case 0xa: /* SVC */
		return EXCEPTION_SYSCALL;
	case 0x1: /* debug halt */
	case 0x4: /* asynchronous abort */
	case 0x8: /* reset */
	case 0xe: /* IRQ */
	case 0xf: /* FIQ */
		return EXCEPTION_INTERRUPT;
	default:
		return EXCEPTION_FAULT;
	}
}

/* Newer versions of OpenCSD give no range if the return address lies behind. */
static void check_resume(struct opencsd *opencsd, const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	if (!mark->is_target && opencsd__is_on_track(opencsd) && now->position >= POSITION_GIVEN &&
	    without_t32_bit(now->address) != without_t32_bit(mark->value))
		opencsd__contradict(opencsd);
}

static void on_exception(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
			 const struct mark *mark)
{
	struct progress *now = &opencsd->now;
	struct exception exception = { UNKNOWN_ADDRESS, element->exception_number,
				       exception_class(opencsd, element->exception_number),
				       now->watch.is_tail_chain ||
					       (!opencsd->etm4 && now->returning) };

	if (element->excep_data_marker)
		return;
	if (mark && !now->watch.is_tail_chain) {
		exception.resume = without_t32_bit(mark->value);
		check_resume(opencsd, mark);
	} else if (!opencsd->etm4 && now->position >= POSITION_GIVEN) {
		exception.resume = without_t32_bit(now->address);
	}
	opencsd__confirm(opencsd);
	if (now->running)
		opencsd__give(opencsd,
			      &(struct packet){ .type = PACKET_EXCEPTION, .exception = exception });
	now->position = POSITION_LOST;
	now->returning = false;
	if (mark && exception.resume != UNKNOWN_ADDRESS && !now->gap.cause) {
		now->position = POSITION_RESUMED;
		now->address = mark->value;
	}
}

static uint32_t transaction_flags(trace_memtrans_t event)
{
	if (event == OCSD_MEM_TRANS_COMMIT)
		return 0;
	return event == OCSD_MEM_TRANS_FAIL ? CS_ETM_FLAG_TX_ABORT : CS_ETM_FLAG_IN_TX;
}

static void take_element(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
			 const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		now->watch.atoms -= !!now->watch.atoms;
		now->watch.atom_bits >>= 1;
		if (!now->watch.is_tail_chain)
			on_range(opencsd, element, mark);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		opencsd__lose(opencsd, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		on_unreadable(opencsd, element->st_addr, mark);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		on_exception(opencsd, element, mark);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		if (opencsd->speculates)
			opencsd__give_transaction(opencsd, transaction_flags(element->mem_trans));
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (now->offset > now->restart)
			opencsd__stop(opencsd, now->offset, CS_ETM_LOSS_BAD_PACKET);
		break;
	default:
		break;
	}
}

ocsd_datapath_resp_t opencsd__on_element(const void *context, ocsd_trc_index_t index,
					 uint8_t trace_id, const ocsd_generic_trace_elem *element)
{
	struct opencsd *opencsd = (struct opencsd *)context;
	struct progress *now = &opencsd->now;
	uint64_t offset = tree__widen(index, now->fed);
	const struct mark *mark = NULL;

	(void)trace_id;
	if (opencsd__is_live(opencsd))
		mark = opencsd__take_marks(opencsd, offset);
	if (!opencsd__is_live(opencsd))
		return OCSD_RESP_FATAL_INVALID_DATA;
	now->offset = offset;
	take_element(opencsd, element, mark);
	if (is_mark(mark, MARK_Q)) {
		opencsd__confirm(opencsd);
		now->position = POSITION_GIVEN;
		now->address = mark->value;
	}
	return OCSD_RESP_CONT;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/state.h"

static enum exception_class etm3__exception_class(uint16_t number)
{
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

static enum cs_etm_instruction_set instruction_set(ocsd_isa isa)
{
	if (isa == ocsd_isa_aarch64)
		return CS_ETM_A64;
	return isa == ocsd_isa_arm ? CS_ETM_A32 : CS_ETM_T32;
}

/* Whether OpenCSD knows where it is. For PTM, it may have popped its return stack. */
static bool is_on_track(struct opencsd *opencsd)
{
	struct progress *now = &opencsd->now;

	/* ETMv3 has no return stack, and its decoder never walks without an address. */
	if (likely(now->position >= POSITION_TRACKED) ||
	    opencsd->unit.protocol == CS_ETM_PROTOCOL_ETM3)
		return true;
	if (now->position == POSITION_LOST)
		return false;
	if (now->nr_returns && !opencsd->etm4) {
		now->nr_returns--;
		now->position = POSITION_TRACKED;
		return true;
	}
	/* The call may have been made in code that we could not follow. */
	if (opencsd->unit.return_stack)
		opencsd__give_gap(opencsd, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
	else
		opencsd__contradict(opencsd);
	return false;
}

static bool ends_in_branch(const ocsd_generic_trace_elem *element)
{
	return element->last_i_type == OCSD_INSTR_BR ||
	       element->last_i_type == OCSD_INSTR_BR_INDIRECT;
}

/*
 * In T32 an IT instruction can put a condition on any branch, unknown to OpenCSD. And some cores
 * trace a branch to the next instruction as not taken.
 */
static bool skips_sure_branch(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	uint64_t target;

	if (likely(element->last_instr_exec || element->last_instr_cond) ||
	    element->isa != ocsd_isa_aarch64 || !ends_in_branch(element))
		return false;
	opencsd__branch_flags(opencsd, element, &target);
	return target != element->en_addr;
}

/* Works out where a taken branch leads, and returns its flags. */
static uint32_t take_branch(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	struct progress *now = &opencsd->now;
	uint32_t flags = opencsd__branch_flags(opencsd, element, &now->address);

	if (flags & CS_ETM_FLAG_INDIRECT)
		now->position = POSITION_AWAITED;
	else if (now->address == UNKNOWN_ADDRESS)
		now->position = POSITION_TRACKED;
	if (opencsd->unit.return_stack && flags & CS_ETM_FLAG_CALL)
		opencsd__push_return(opencsd, element->en_addr, element->isa == ocsd_isa_thumb2);
	return flags;
}

static void give_range(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		       bool may_branch)
{
	struct progress *now = &opencsd->now;
	struct range range = { .start = element->st_addr,
			       .end = element->en_addr,
			       .count = element->num_instr_range,
			       .last_size = element->last_instr_sz,
			       .isa = instruction_set(element->isa) };

	now->position = POSITION_WALKED;
	now->address = range.end;
	if (may_branch && ends_in_branch(element))
		range.flags = take_branch(opencsd, element);
	opencsd__end_loss(opencsd);
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_RANGE, .range = range });
}

/* Straight code leads to an exception. OpenCSD walks on over branches, and past the address. */
static bool leads_to(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		     uint64_t resume)
{
	if (element->en_addr > resume)
		return false;
	return element->isa != ocsd_isa_aarch64 ||
	       !opencsd__spends_atom(opencsd, element->st_addr, element->en_addr - 4);
}

static void on_range(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		     const struct mark *mark)
{
	if (!is_on_track(opencsd) || !element->num_instr_range)
		return;
	if (!mark && !skips_sure_branch(opencsd, element))
		give_range(opencsd, element, element->last_instr_exec);
	else if (mark && mark->type == MARK_Q)
		give_range(opencsd, element, mark->value != element->en_addr);
	else if (mark && leads_to(opencsd, element, mark->value))
		give_range(opencsd, element, false);
	else
		opencsd__contradict(opencsd);
}

static void on_unreadable(struct opencsd *opencsd, uint64_t address, const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	if (!is_on_track(opencsd))
		return;
	now->position = POSITION_LOST;
	if (mark && mark->value < address)
		opencsd__contradict(opencsd);
	else if (!now->gap.cause || now->gap.address == UNKNOWN_ADDRESS)
		opencsd__give_gap(opencsd, opencsd__why_unreadable(opencsd, address), address);
}

/* Newer versions of OpenCSD give no range if the return address lies behind. */
static void check_resume(struct opencsd *opencsd, const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	if (!mark->is_target && is_on_track(opencsd) && now->position >= POSITION_GIVEN &&
	    now->address != mark->value)
		opencsd__contradict(opencsd);
}

static void on_exception(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
			 const struct mark *mark)
{
	struct progress *now = &opencsd->now;
	struct packet packet = { .type = PACKET_EXCEPTION };
	struct exception *exception = &packet.exception;

	if (element->excep_data_marker)
		return;
	exception->number = element->exception_number;
	exception->class = opencsd->etm4 ? etm4__exception_class(exception->number) :
					   etm3__exception_class(exception->number);
	exception->resume = UNKNOWN_ADDRESS;
	if (mark) {
		exception->resume = mark->value;
		check_resume(opencsd, mark);
	} else if (!opencsd->etm4 && element->excep_ret_addr) {
		exception->resume = element->en_addr;
	} else if (!opencsd->etm4 && now->position == POSITION_WALKED) {
		exception->resume = now->address;
	}
	if (now->running)
		opencsd__give(opencsd, &packet);
	now->position = POSITION_LOST;
}

static uint32_t transaction_flags(trace_memtrans_t event)
{
	if (event == OCSD_MEM_TRANS_COMMIT)
		return 0;
	return event == OCSD_MEM_TRANS_FAIL ? CS_ETM_FLAG_TX_ABORT : CS_ETM_FLAG_IN_TX;
}

static void give_etm3_context(struct opencsd *opencsd, const ocsd_pe_context *from)
{
	struct context context = {
		.context_id = from->context_id,
		.vmid = from->vmid,
		.has_context_id = from->ctxt_id_valid,
		.has_vmid = from->vmid_valid,
		.level = from->exception_level == ocsd_EL2 ? 2 : UNKNOWN_LEVEL,
	};

	if (opencsd__give_context(opencsd, &context, UNKNOWN_ADDRESS))
		opencsd__fail(opencsd, tree__forget_code(&opencsd->tree));
}

/* What ETMv4 and ETE have marks for. */
static void on_etm3_element(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	bool overflow = element->trace_on_reason == TRACE_ON_OVERFLOW;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		opencsd__give_gap(opencsd, overflow ? CS_ETM_LOSS_OVERFLOW : CS_ETM_LOSS_NONE,
				  UNKNOWN_ADDRESS);
		if (!opencsd->now.has_context)
			give_etm3_context(opencsd, &(ocsd_pe_context){});
		return;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		give_etm3_context(opencsd, &element->context);
		return;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		opencsd->now.watch.ticks = element->timestamp;
		opencsd__give_ticks(opencsd, element->timestamp);
		break;
	default:
		break;
	}
	if (element->has_cc)
		opencsd__give_cycles(opencsd, element->cycle_count);
}

static void on_element(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		       const struct mark *mark)
{
	struct progress *now = &opencsd->now;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(opencsd, element, mark);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		opencsd__give_gap(opencsd, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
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

static bool may_log(const struct opencsd *opencsd, const ocsd_generic_trace_elem *range)
{
	return opencsd->out->cache && range->isa == ocsd_isa_aarch64 && !opencsd->now.gap.cause &&
	       opencsd->now.position >= POSITION_TRACKED && opencsd__is_heard(opencsd);
}

ocsd_datapath_resp_t opencsd__on_element(const void *context, ocsd_trc_index_t index,
					 uint8_t trace_id, const ocsd_generic_trace_elem *element)
{
	struct opencsd *opencsd = (struct opencsd *)context;
	struct progress *now = &opencsd->now;
	uint64_t offset = tree__widen(index, now->fed);
	const struct mark *mark = NULL;

	(void)trace_id;
	if (!opencsd__is_live(opencsd))
		return OCSD_RESP_FATAL_INVALID_DATA;
	if (opencsd->marks.nr)
		mark = opencsd__take_marks(opencsd, offset);
	if (!now->running)
		return OCSD_RESP_FATAL_INVALID_DATA;
	now->offset = offset;
	if (likely(element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)) {
		now->watch.atoms -= !!now->watch.atoms;
		now->watch.atom_bits >>= 1;
		if (!mark && may_log(opencsd, element) && opencsd__log_range(opencsd, element))
			return OCSD_RESP_CONT;
	}
	on_element(opencsd, element, mark);
	if (!opencsd->etm4) {
		on_etm3_element(opencsd, element);
	} else if (mark && mark->type == MARK_Q) {
		now->position = POSITION_GIVEN;
		now->address = mark->value;
	}
	return OCSD_RESP_CONT;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/reference-state.h"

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
static bool is_on_track(struct reference *reference)
{
	struct progress *now = &reference->now;

	/* ETMv3 has no return stack, and its decoder never walks without an address. */
	if (likely(now->position >= POSITION_TRACKED) ||
	    reference->unit.protocol == CS_ETM_PROTOCOL_ETM3)
		return true;
	if (now->position == POSITION_LOST)
		return false;
	if (now->nr_returns && !reference->etm4) {
		now->nr_returns--;
		now->position = POSITION_TRACKED;
		return true;
	}
	/* The call may have been made in code that we could not follow. */
	if (reference->unit.return_stack)
		reference__give_gap(reference, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
	else
		reference__contradict(reference);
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
static bool skips_sure_branch(struct reference *reference, const ocsd_generic_trace_elem *element)
{
	uint64_t target;

	if (likely(element->last_instr_exec || element->last_instr_cond) ||
	    element->isa != ocsd_isa_aarch64 || !ends_in_branch(element))
		return false;
	reference__branch_flags(reference, element, &target);
	return target != element->en_addr;
}

/* Works out where a taken branch leads, and returns its flags. */
static uint32_t take_branch(struct reference *reference, const ocsd_generic_trace_elem *element)
{
	struct progress *now = &reference->now;
	uint32_t flags = reference__branch_flags(reference, element, &now->address);

	if (flags & CS_ETM_FLAG_INDIRECT)
		now->position = POSITION_AWAITED;
	else if (now->address == UNKNOWN_ADDRESS)
		now->position = POSITION_TRACKED;
	if (reference->unit.return_stack && flags & CS_ETM_FLAG_CALL)
		reference__push_return(reference, element->en_addr,
				       element->isa == ocsd_isa_thumb2);
	return flags;
}

static void give_range(struct reference *reference, const ocsd_generic_trace_elem *element,
		       bool may_branch)
{
	struct progress *now = &reference->now;
	struct range range = { .start = element->st_addr,
			       .end = element->en_addr,
			       .count = element->num_instr_range,
			       .last_size = element->last_instr_sz,
			       .isa = instruction_set(element->isa) };

	now->position = POSITION_WALKED;
	now->address = range.end;
	if (may_branch && ends_in_branch(element))
		range.flags = take_branch(reference, element);
	reference__end_loss(reference);
	reference__give(reference, &(struct packet){ .type = PACKET_RANGE, .range = range });
}

/* Straight code leads to an exception. OpenCSD walks on over branches, and past the address. */
static bool leads_to(struct reference *reference, const ocsd_generic_trace_elem *element,
		     uint64_t resume)
{
	if (element->en_addr > resume)
		return false;
	return element->isa != ocsd_isa_aarch64 ||
	       !reference__spends_atom(reference, element->st_addr, element->en_addr - 4);
}

static void on_range(struct reference *reference, const ocsd_generic_trace_elem *element,
		     const struct mark *mark)
{
	if (!is_on_track(reference) || !element->num_instr_range)
		return;
	if (!mark && !skips_sure_branch(reference, element))
		give_range(reference, element, element->last_instr_exec);
	else if (mark && mark->type == MARK_Q)
		give_range(reference, element, mark->value != element->en_addr);
	else if (mark && leads_to(reference, element, mark->value))
		give_range(reference, element, false);
	else
		reference__contradict(reference);
}

static void on_unreadable(struct reference *reference, uint64_t address, const struct mark *mark)
{
	struct progress *now = &reference->now;

	if (!is_on_track(reference))
		return;
	now->position = POSITION_LOST;
	if (mark && mark->value < address)
		reference__contradict(reference);
	else if (!now->gap.cause || now->gap.address == UNKNOWN_ADDRESS)
		reference__give_gap(reference, reference__why_unreadable(reference, address),
				    address);
}

/* Newer versions of OpenCSD give no range if the return address lies behind. */
static void check_resume(struct reference *reference, const struct mark *mark)
{
	struct progress *now = &reference->now;

	if (!mark->is_target && is_on_track(reference) && now->position >= POSITION_GIVEN &&
	    now->address != mark->value)
		reference__contradict(reference);
}

static void on_exception(struct reference *reference, const ocsd_generic_trace_elem *element,
			 const struct mark *mark)
{
	struct progress *now = &reference->now;
	struct packet packet = { .type = PACKET_EXCEPTION };
	struct exception *exception = &packet.exception;

	if (element->excep_data_marker)
		return;
	exception->number = element->exception_number;
	exception->class = reference->etm4 ? etm4__exception_class(exception->number) :
					     etm3__exception_class(exception->number);
	exception->resume = UNKNOWN_ADDRESS;
	if (mark) {
		exception->resume = mark->value;
		check_resume(reference, mark);
	} else if (!reference->etm4 && element->excep_ret_addr) {
		exception->resume = element->en_addr;
	} else if (!reference->etm4 && now->position == POSITION_WALKED) {
		exception->resume = now->address;
	}
	if (now->running)
		reference__give(reference, &packet);
	now->position = POSITION_LOST;
}

static uint32_t transaction_flags(trace_memtrans_t event)
{
	if (event == OCSD_MEM_TRANS_COMMIT)
		return 0;
	return event == OCSD_MEM_TRANS_FAIL ? CS_ETM_FLAG_TX_ABORT : CS_ETM_FLAG_IN_TX;
}

static void give_etm3_context(struct reference *reference, const ocsd_pe_context *from)
{
	struct context context = {
		.context_id = from->context_id,
		.vmid = from->vmid,
		.has_context_id = from->ctxt_id_valid,
		.has_vmid = from->vmid_valid,
		.level = from->exception_level == ocsd_EL2 ? 2 : UNKNOWN_LEVEL,
	};

	if (reference__give_context(reference, &context, UNKNOWN_ADDRESS))
		reference__fail(reference, tree__forget_code(&reference->tree));
}

/* What ETMv4 and ETE have marks for. */
static void on_etm3_element(struct reference *reference, const ocsd_generic_trace_elem *element)
{
	bool overflow = element->trace_on_reason == TRACE_ON_OVERFLOW;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		reference__give_gap(reference, overflow ? CS_ETM_LOSS_OVERFLOW : CS_ETM_LOSS_NONE,
				    UNKNOWN_ADDRESS);
		if (!reference->now.has_context)
			give_etm3_context(reference, &(ocsd_pe_context){});
		return;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		give_etm3_context(reference, &element->context);
		return;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		reference->now.watch.ticks = element->timestamp;
		reference__give_ticks(reference, element->timestamp);
		break;
	default:
		break;
	}
	if (element->has_cc)
		reference__give_cycles(reference, element->cycle_count);
}

static void on_element(struct reference *reference, const ocsd_generic_trace_elem *element,
		       const struct mark *mark)
{
	struct progress *now = &reference->now;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(reference, element, mark);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		reference__give_gap(reference, CS_ETM_LOSS_UNTRACED_PATH, UNKNOWN_ADDRESS);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		on_unreadable(reference, element->st_addr, mark);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		on_exception(reference, element, mark);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		if (reference->speculates)
			reference__give_transaction(reference,
						    transaction_flags(element->mem_trans));
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (now->offset > now->restart)
			reference__stop(reference, now->offset, CS_ETM_LOSS_BAD_PACKET);
		break;
	default:
		break;
	}
}

static bool may_log(const struct reference *reference, const ocsd_generic_trace_elem *range)
{
	return reference->out->cache && range->isa == ocsd_isa_aarch64 &&
	       !reference->now.gap.cause && reference->now.position >= POSITION_TRACKED &&
	       reference__is_heard(reference);
}

ocsd_datapath_resp_t reference__on_element(const void *context, ocsd_trc_index_t index,
					   uint8_t trace_id, const ocsd_generic_trace_elem *element)
{
	struct reference *reference = (struct reference *)context;
	struct progress *now = &reference->now;
	uint64_t offset = tree__widen(index, now->fed);
	const struct mark *mark = NULL;

	(void)trace_id;
	if (!reference__is_live(reference))
		return OCSD_RESP_FATAL_INVALID_DATA;
	if (reference->marks.nr)
		mark = reference__take_marks(reference, offset);
	if (!now->running)
		return OCSD_RESP_FATAL_INVALID_DATA;
	now->offset = offset;
	if (likely(element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)) {
		now->watch.atoms -= !!now->watch.atoms;
		now->watch.atom_bits >>= 1;
		if (!mark && may_log(reference, element) &&
		    reference__log_range(reference, element))
			return OCSD_RESP_CONT;
	}
	on_element(reference, element, mark);
	if (!reference->etm4) {
		on_etm3_element(reference, element);
	} else if (mark && mark->type == MARK_Q) {
		now->position = POSITION_GIVEN;
		now->address = mark->value;
	}
	return OCSD_RESP_CONT;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/instruction.h"
#include "cs-etm-decoder/opencsd/state.h"

#define OPCODE_SIZE 4
#define MAX_READ 256 /* more would mostly be copied for nothing */

#define EXCEPTION_RETURN \
	(CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_INDIRECT)

/* These tell indirect branches apart, and no other instructions. T32 has its first half on top. */
static const struct encoding {
	ocsd_isa isa;
	uint32_t mask, value;
} exception_returns[] = {
	{ ocsd_isa_arm, 0x0fffffff, 0x0160006e },    /* ERET */
	{ ocsd_isa_arm, 0xfe50ffff, 0xf8100a00 },    /* RFE */
	{ ocsd_isa_arm, 0x0c10f000, 0x0010f000 },    /* MOVS PC, SUBS PC and their kin */
	{ ocsd_isa_arm, 0x0e508000, 0x08508000 },    /* LDM {PC}^ */
	{ ocsd_isa_thumb2, 0xfff0ff00, 0xf3d08f00 }, /* ERET, SUBS PC, LR */
	{ ocsd_isa_thumb2, 0xffd0ffff, 0xe810c000 }, /* RFEDB */
	{ ocsd_isa_thumb2, 0xffd0ffff, 0xe990c000 }, /* RFEIA */
};

static bool holds(const struct code_span *span, uint64_t address)
{
	return address - span->start < span->end - span->start;
}

static int find_slowly(struct opencsd *opencsd, uint64_t address)
{
	struct progress *now = &opencsd->now;
	struct code_span span;
	size_t i = 1;
	int cause = 0;

	while (i < NR_SPANS - 1 && !holds(&now->spans[i], address))
		i++;
	span = now->spans[i];
	if (!now->has_context)
		return CS_ETM_LOSS_UNMAPPED;
	if (!holds(&span, address))
		cause = now->code->find(now->code, now->context.view, address, &span);
	if (cause < 0)
		opencsd__fail(opencsd, cause);
	if (cause)
		return cause;
	for (; i; i--)
		now->spans[i] = now->spans[i - 1];
	now->spans[0] = span;
	return 0;
}

/* Makes the first span hold @address, or returns why it cannot. */
static inline int find(struct opencsd *opencsd, uint64_t address)
{
	return likely(holds(opencsd->now.spans, address)) ? 0 : find_slowly(opencsd, address);
}

/* Copies from one span. */
static size_t copy(struct opencsd *opencsd, uint64_t address, void *buffer, size_t size)
{
	const struct code_span *span = opencsd->now.spans;
	const uint8_t *bytes;

	if (find(opencsd, address))
		return 0;
	bytes = span->bytes + (address - span->start);
	size = min_u64(size, span->end - address);
	if (likely(size >= MAX_READ)) {
		memcpy(buffer, bytes, MAX_READ);
		return MAX_READ;
	}
	memcpy(buffer, bytes, size);
	return size;
}

/* OpenCSD reads four bytes for any instruction, also for a short one at the end of a span. */
static size_t complete_t32(struct opencsd *opencsd, uint64_t address, uint8_t *buffer)
{
	if (t32__size(load_le16(buffer)) == OPCODE_SIZE)
		return 2 + copy(opencsd, address + 2, buffer + 2, 2);
	memset(buffer + 2, 0, 2);
	return OPCODE_SIZE;
}

uint32_t opencsd__read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			    uint32_t size, uint8_t *buffer)
{
	struct opencsd *opencsd = (struct opencsd *)context;
	size_t copied;

	(void)space;
	if (!opencsd__is_live(opencsd) || size < OPCODE_SIZE)
		return 0;
	copied = copy(opencsd, address, buffer, size);
	if (copied == 2 && !opencsd->now.is_a64)
		return complete_t32(opencsd, address, buffer);
	return copied;
}

enum cs_etm_loss_cause opencsd__why_unreadable(struct opencsd *opencsd, uint64_t address)
{
	int cause = find(opencsd, address);

	return cause > 0 ? cause : CS_ETM_LOSS_UNMAPPED;
}

static uint32_t opcode_at(struct opencsd *opencsd, uint64_t address)
{
	const struct code_span *span = opencsd->now.spans;

	if (find(opencsd, address) || span->end - address < OPCODE_SIZE)
		return 0;
	return load_le32(span->bytes + (address - span->start));
}

static bool is_exception_return(ocsd_isa isa, uint32_t opcode)
{
	if (isa == ocsd_isa_thumb2)
		opcode = opcode << 16 | opcode >> 16;
	for (size_t i = 0; i < ARRAY_SIZE(exception_returns); i++)
		if (exception_returns[i].isa == isa &&
		    (opcode & exception_returns[i].mask) == exception_returns[i].value)
			return true;
	return false;
}

static uint32_t aarch32_flags(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	bool indirect = element->last_i_type == OCSD_INSTR_BR_INDIRECT;
	uint32_t flags = CS_ETM_FLAG_BRANCH;

	if (indirect && element->last_instr_sz == OPCODE_SIZE &&
	    is_exception_return(element->isa, opcode_at(opencsd, element->en_addr - OPCODE_SIZE)))
		return EXCEPTION_RETURN;
	if (indirect)
		flags |= CS_ETM_FLAG_INDIRECT;
	if (element->last_i_subtype == OCSD_S_INSTR_BR_LINK)
		return flags | CS_ETM_FLAG_CALL;
	if (element->last_i_subtype == OCSD_S_INSTR_V7_IMPLIED_RET)
		return flags | CS_ETM_FLAG_RETURN;
	return flags | (element->last_instr_cond ? CS_ETM_FLAG_CONDITIONAL : 0);
}

uint32_t opencsd__branch_flags(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
			       uint64_t *target)
{
	uint64_t source = element->en_addr - OPCODE_SIZE;
	bool direct = element->last_i_type == OCSD_INSTR_BR;
	struct a64_class class;

	*target = UNKNOWN_ADDRESS;
	if (element->isa != ocsd_isa_aarch64)
		return aarch32_flags(opencsd, element);
	class = a64__classify(opcode_at(opencsd, source), false);
	if (!class.flags)
		return CS_ETM_FLAG_BRANCH | (direct ? 0 : CS_ETM_FLAG_INDIRECT);
	if (direct)
		*target = source + class.offset;
	return class.flags;
}

bool opencsd__spends_atom(struct opencsd *opencsd, uint64_t start, uint64_t end)
{
	for (uint64_t address = start; address < end; address += OPCODE_SIZE) {
		uint32_t opcode = opcode_at(opencsd, address);

		if (a64__may_spend_atom(opcode) &&
		    a64__classify(opcode, opencsd->config.waits_are_traced).spends_atom)
			return true;
	}
	return false;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/code.h"

#include "cs-etm-decoder/instruction.h"

#define OPCODE_SIZE 4
#define MAX_READ 256 /* more would mostly be copied for nothing */
#define A32_ALWAYS 0xe
#define MAX_IT_REACH 14 /* from an IT instruction to the last that it covers */

/* Makes the span hold @address, or returns why it cannot. */
static int find(struct opencsd *opencsd, uint64_t address)
{
	struct progress *now = &opencsd->now;
	struct code_span span;
	int cause;

	if (likely(address - now->span.start < now->span.end - now->span.start))
		return 0;
	if (!now->has_context)
		return CS_ETM_LOSS_UNMAPPED;
	cause = now->code->find(now->code, now->context.view, address, &span);
	if (cause < 0)
		opencsd__fail(opencsd, cause);
	if (!cause)
		now->span = span;
	return cause;
}

/* Copies from one span. */
static size_t copy(struct opencsd *opencsd, uint64_t address, void *buffer, size_t size)
{
	const struct code_span *span = &opencsd->now.span;

	if (find(opencsd, address))
		return 0;
	size = min_u64(min_u64(size, MAX_READ), span->end - address);
	memcpy(buffer, span->bytes + (address - span->start), size);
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
	if (!opencsd__is_live(opencsd) || opencsd->now.watch.is_tail_chain || size < OPCODE_SIZE)
		return 0;
	copied = copy(opencsd, address, buffer, size);
	if (copied == 2 && opencsd->now.aarch32)
		return complete_t32(opencsd, address, buffer);
	return copied;
}

enum cs_etm_loss_cause opencsd__why_unreadable(struct opencsd *opencsd, uint64_t address)
{
	int cause = find(opencsd, address);

	return cause > 0 ? cause : CS_ETM_LOSS_UNMAPPED;
}

static enum cs_etm_instruction_set instruction_set(ocsd_isa isa)
{
	if (isa == ocsd_isa_aarch64)
		return CS_ETM_A64;
	return isa == ocsd_isa_arm ? CS_ETM_A32 : CS_ETM_T32;
}

void opencsd__scan(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
		   struct scan *scan)
{
	struct progress *now = &opencsd->now;
	uint64_t start = location__make(element->st_addr, instruction_set(element->isa));
	struct known_range *known =
		&opencsd->known[hash_pair(start, now->context.view) >> (64 - KNOWN_RANGE_BITS)];
	int loss;

	if (known->start == start && known->end == element->en_addr && known->end &&
	    known->view == now->context.view) {
		*scan = known->scan;
		return;
	}
	scanner__aim(&now->scanner, now->code, now->context.view,
		     opencsd->etm4 && opencsd->config.waits_are_traced);
	loss = scanner__scan(&now->scanner, start, element->en_addr, scan);
	if (loss < 0)
		opencsd__fail(opencsd, loss);
	if (!loss)
		*known = (struct known_range){ start, element->en_addr, now->context.view, *scan };
}

bool opencsd__may_be_conditional(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	uint8_t bytes[OPCODE_SIZE];

	if (element->isa == ocsd_isa_arm)
		return copy(opencsd, element->st_addr, bytes, sizeof(bytes)) < sizeof(bytes) ||
		       load_le32(bytes) >> 28 < A32_ALWAYS;
	for (uint64_t back = 2; back <= min_u64(MAX_IT_REACH, element->st_addr); back += 2)
		if (copy(opencsd, element->st_addr - back, bytes, 2) == 2 &&
		    t32__it_length(load_le16(bytes)))
			return true;
	return false;
}

// SPDX-License-Identifier: GPL-2.0
/* What the reference engine borrows from the native one: runs, and the trial of views. */
#include "cs-etm-decoder/reference-state.h"
#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-decoder/trial.h"

void reference__close_run(struct reference *reference)
{
	struct packet packet = { .type = PACKET_RUN,
				 .run = { reference->now.run_start, reference->out->log.nr } };

	reference->now.run_start = packet.run.end;
	if (packet.run.first < packet.run.end)
		reference__fail(reference, batch__add(reference->out, &packet));
}

/* Finds the block at @address, and makes all ready to log it. NULL after an error. */
static __attribute__((noinline)) struct block *prepare(struct reference *reference,
						       uint64_t address, bool executed)
{
	struct progress *now = &reference->now;
	struct code_key key = { now->code, now->context.view, reference->config.waits_are_traced };
	struct batch *out = reference->out;
	const struct step *step;
	struct block *block;

	now->error = array__reserve(&out->log, 1)				  ?:
			     step_cache__block(out->cache, &key, address, &block) ?:
			     step_cache__single_step(out->cache, &key, block, executed, &step);
	if (now->error)
		return NULL;
	if (now->link && now->link_address == address)
		*now->link = block;
	return block;
}

bool reference__log_range(struct reference *reference, const ocsd_generic_trace_elem *element)
{
	struct progress *now = &reference->now;
	struct block *block =
		now->link && now->link_address == element->st_addr ? *now->link : NULL;
	bool executed = element->last_instr_exec;
	struct batch *out = reference->out;
	const struct range *range;
	struct log_entry before;

	if (unlikely(!block || !block->steps[executed] || out->log.nr == out->log.room))
		block = prepare(reference, element->st_addr, executed);
	if (!block || block->loss || (block->unconditional && !executed))
		return false;
	range = &block->ranges[executed];
	before = log__before(out, out->log.nr);
	if (range->end != element->en_addr || range->count > MAX_LOGGED_BLOCK ||
	    before.instructions > UINT32_MAX - MAX_LOGGED_BLOCK)
		return false;
	out->log.items[out->log.nr++] =
		(struct log_entry){ block->steps[executed], before.instructions + range->count,
				    before.taken + !!range->flags };

	now->address = now->link_address = block->after[executed];
	now->link = &block->next[executed];
	now->position = range->flags & CS_ETM_FLAG_INDIRECT ? POSITION_AWAITED : POSITION_WALKED;
	if (reference->unit.return_stack && range->flags & CS_ETM_FLAG_CALL)
		reference__push_return(reference, range->end, false);
	return true;
}

void reference__try_views(struct reference *reference, uint64_t address)
{
	struct progress *now = &reference->now;
	struct step_cache *cache = reference->out->cache;
	struct sequel sequel = { address, reference__held_at(reference, now->watch.end),
				 reference__held_end(reference) - now->watch.end, true };
	struct native native;

	if (!trial__is_needed(now->code, &now->context))
		return;
	cache = cache ? step_cache__get(cache) : step_cache__new();
	native__init(&native, &reference->unit, now->code, cache);
	reference__fail(reference,
			cache ? trial__choose_view(&native, &sequel, &now->context) : -ENOMEM);
	step_cache__put(cache);
}

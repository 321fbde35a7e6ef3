// SPDX-License-Identifier: GPL-2.0
/* What the reference engine borrows from the native one: runs, and the trial of views. */
#include "cs-etm-decoder/opencsd/state.h"
#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-decoder/native/trial.h"

void opencsd__close_run(struct opencsd *opencsd)
{
	struct packet packet = { .type = PACKET_RUN,
				 .run = { opencsd->now.run_start, opencsd->out->log.nr } };

	opencsd->now.run_start = packet.run.end;
	if (packet.run.first < packet.run.end)
		opencsd__fail(opencsd, batch__add(opencsd->out, &packet));
}

/* Finds the block at @address, and makes all ready to log it. NULL after an error. */
static __attribute__((noinline)) struct block *prepare(struct opencsd *opencsd, uint64_t address,
						       bool executed)
{
	struct progress *now = &opencsd->now;
	struct code_key key = { now->code, now->context.view, opencsd->config.waits_are_traced };
	struct batch *out = opencsd->out;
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

bool opencsd__log_range(struct opencsd *opencsd, const ocsd_generic_trace_elem *element)
{
	struct progress *now = &opencsd->now;
	struct block *block =
		now->link && now->link_address == element->st_addr ? *now->link : NULL;
	bool executed = element->last_instr_exec;
	struct batch *out = opencsd->out;
	const struct range *range;
	struct log_entry before;

	if (unlikely(!block || !block->steps[executed] || out->log.nr == out->log.room))
		block = prepare(opencsd, element->st_addr, executed);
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
	if (opencsd->unit.return_stack && range->flags & CS_ETM_FLAG_CALL)
		opencsd__push_return(opencsd, range->end, false);
	return true;
}

void opencsd__try_views(struct opencsd *opencsd, uint64_t address)
{
	struct progress *now = &opencsd->now;
	struct step_cache *cache = opencsd->out->cache;
	struct sequel sequel = { address, opencsd__held_at(opencsd, now->watch.end),
				 opencsd__held_end(opencsd) - now->watch.end, true };
	struct native native;

	if (!trial__is_needed(now->code, &now->context))
		return;
	cache = cache ? step_cache__get(cache) : step_cache__new();
	native__init(&native, &opencsd->unit, now->code, cache);
	opencsd__fail(opencsd,
		      cache ? trial__choose_view(&native, &sequel, &now->context) : -ENOMEM);
	step_cache__put(cache);
}

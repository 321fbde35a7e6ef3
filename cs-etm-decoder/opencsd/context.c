// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/opencsd/context.h"

#include "cs-etm-decoder/native/native.h"
#include "cs-etm-decoder/native/trial.h"
#include "cs-etm-decoder/opencsd/output.h"
#include "cs-etm-decoder/step-cache.h"

/* The next timestamp, or else the last, or else UNKNOWN_TICKS. */
static uint64_t next_ticks(struct opencsd *opencsd)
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

/* OpenCSD cannot go back, so the native engine finds the view that fits the trace from here on. */
static void try_views(struct opencsd *opencsd, const struct mark *mark)
{
	struct progress *now = &opencsd->now;
	struct step_cache *cache =
		opencsd->cache ? step_cache__get(opencsd->cache) : step_cache__new();
	struct native_input rest = { .bytes = opencsd__held_at(opencsd, now->watch.end),
				     .size = opencsd__held_end(opencsd) - now->watch.end,
				     .last = true };
	struct native_state after = { .location = location__from_trace(mark->value, mark->aarch32),
				      .history = { mark->value },
				      .context = now->context,
				      .aarch32 = mark->aarch32 };
	struct native native;

	native__init(&native, &opencsd->unit, now->code, cache);
	opencsd__fail(opencsd, cache ? trial__narrow_view(&native, &after, &rest) : -ENOMEM);
	now->context.view = after.context.view;
	step_cache__put(cache);
}

static void select_view(struct opencsd *opencsd, const struct mark *mark)
{
	struct progress *now = &opencsd->now;
	struct code_source *code = now->code;
	bool has_address = mark->value != UNKNOWN_ADDRESS;

	code->position = mark->offset;
	code->address = has_address ? without_t32_bit(mark->value) : UNKNOWN_ADDRESS;
	if (!code->select(code, &now->context, NULL)) {
		uint64_t ticks = next_ticks(opencsd);

		code->select(code, &now->context, &ticks);
	}
	if (has_address && !opencsd->speculates && code__has_candidates(code, now->context.view))
		try_views(opencsd, mark);
}

void opencsd__give_context(struct opencsd *opencsd, const struct mark *mark)
{
	struct progress *now = &opencsd->now;
	struct context *ours = &now->context;
	uint32_t view = ours->view;

	if (mark->context.has_context_id) {
		ours->context_id = mark->context.context_id;
		ours->has_context_id = true;
	}
	if (mark->context.has_vmid) {
		ours->vmid = mark->context.vmid;
		ours->has_vmid = true;
	}
	if (mark->context.level != ours->level) {
		ours->previous_level = ours->level;
		ours->level = mark->context.level;
	}
	select_view(opencsd, mark);
	opencsd__give(opencsd, &(struct packet){ .type = PACKET_CONTEXT, .context = *ours });
	if (!now->has_context || view != ours->view) {
		now->span = (struct code_span){};
		/* OpenCSD empties its cache for ETMv4's contexts, but for that of an exception. */
		if (!opencsd->etm4 || mark->in_exception)
			opencsd__fail(opencsd, tree__forget_code(&opencsd->tree));
	}
	now->has_context = true;
	now->aarch32 = mark->aarch32;
}

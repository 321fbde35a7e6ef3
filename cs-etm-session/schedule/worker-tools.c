// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/worker-tools.h"

#include "cs-etm-decoder/fold.h"
#include "cs-etm-decoder/step-cache.h"
#include "cs-etm-session/machine/segments.h"

void worker_tools__forget_code(struct worker_tools *tools)
{
	if (tools->cache)
		step_cache__retire(tools->cache);
	step_cache__put(tools->cache);
	tools->cache = NULL;
	function_finder__clear(&tools->finder);
}

struct step_cache *worker_tools__cache(struct worker_tools *tools)
{
	if (tools->cache && step_cache__is_full(tools->cache))
		worker_tools__forget_code(tools);
	if (tools->cache)
		return tools->cache;
	tools->cache = step_cache__join(tools->pool, tools->may_open);
	if (tools->cache)
		tools->cache->omits_legs = !tools->opts->follow_calls;
	return tools->cache;
}

static void find_segment(struct code_source *code, uint32_t view, uint64_t address,
			 struct code_segment *segment)
{
	spaces__segment(&container_of(code, struct source, code)->machine->spaces, view, address,
			segment);
}

struct engine_setup worker_tools__engine_setup(const struct worker_tools *tools,
					       struct source *source)
{
	source->code.segment = find_segment;
	return (struct engine_setup){
		.unit = &source->unit->info,
		.code = &source->code,
		.choice = tools->opts->engine,
		.spare = &source->unit->spare_opencsd,
	};
}

int worker_tools__locate_functions(struct function_finder *finder, uint32_t view, uint64_t address,
				   struct mapped_functions *mapped)
{
	const struct worker_tools *tools = container_of(finder, struct worker_tools, finder);
	const struct machine *machine = tools->machine;
	struct code_span span = { address, address + 1, NULL };
	const struct mapping *mapping = spaces__find(&machine->spaces, view, address, &span);

	/* A patch to the kernel belongs to the function under it. */
	if (mapping && !mapping->binary)
		mapping = spaces__find(&machine->spaces, view, address, NULL);
	*mapped = (struct mapped_functions){ span.start, span.end, span.start,
					     machine->binaries.unmapped };
	if (!mapping)
		return 0;
	if (tools->may_open)
		binaries__open(&machine->binaries, mapping->binary);
	mapped->offset = span.start - mapping->start + mapping->offset;
	/* Only a patch can have run in a binary that no worker has asked for. */
	if (atomic_load_explicit(&mapping->binary->opened, memory_order_acquire))
		mapped->list = mapping->binary->functions;
	if (!mapped->list)
		mapped->end = 0;
	return mapped->list ? 0 : -ENOMEM;
}

int worker_tools__prepare_batch(struct worker_tools *tools, struct batch *batch)
{
	const struct cs_etm_session_opts *opts = tools->opts;
	struct digester *digester = &tools->digester;

	if (batch__outline(batch, opts->count) ||
	    (opts->count && counts__add_batch(&tools->counts, batch)))
		return -ENOMEM;
	if (!opts->follow_calls)
		return 0;
	digester->finder = opts->list_functions ? &tools->finder : NULL;
	digester->counts = opts->count_calls;
	/* Timestamps cut a section into many moves, which could end in a call that was left out. */
	digester->shortest =
		tools->machine->clock.kind == CS_ETM_CLOCK_NONE ? opts->shortest_call : 0;
	return digester__digest(digester, batch);
}

int worker_tools__prepare_draft(struct worker_tools *tools, struct draft *draft)
{
	int err = worker_tools__prepare_batch(tools, draft->batch);

	if (err || !tools->folds_gaps || tools->machine->clock.kind != CS_ETM_CLOCK_NONE)
		return err;
	/* In any other view, where a stretch starts decides whether it is in doubt. */
	return batch__fold_gaps(draft->batch, draft->at_start.context, BIT(VIEW_INDEX_BITS));
}

void worker_tools__free(struct worker_tools *tools)
{
	digester__free(&tools->digester);
	worker_tools__forget_code(tools);
	counts__free(&tools->counts);
	deframer__free(&tools->deframer);
	array__free(&tools->frames);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/batch.h"

#include "cs-etm-decoder/step-cache.h"

void batch__use_cache(struct batch *batch, struct step_cache *cache)
{
	if (!batch->cache)
		batch->cache = step_cache__get(cache);
	batch->arena = batch->cache->store->arena;
}

/* Growing would copy all of the old room, and so touch memory that is otherwise never used. */
int batch__expect(struct batch *batch, size_t bytes, bool timestamps)
{
	size_t steps = BIT(63 - __builtin_clzll(max_u64(bytes, 2) - 1)),
	       stamps = timestamps ? steps / 2 : 0;

	if (batch->log.room < steps)
		array__free(&batch->log);
	if (batch->stamps.room < stamps)
		array__free(&batch->stamps);
	return array__reserve(&batch->log, steps) ?: array__reserve(&batch->stamps, stamps);
}

void batch__clear(struct batch *batch)
{
	batch->packets.nr = batch->stamps.nr = batch->cycles.nr = batch->log.nr = 0;
	batch->outlines.nr = batch->folded_gaps.nr = 0;
	step_cache__put(batch->cache);
	batch->cache = NULL;
}

void batch__free(struct batch *batch)
{
	batch__clear(batch);
	array__free(&batch->packets);
	array__free(&batch->stamps);
	array__free(&batch->cycles);
	array__free(&batch->log);
	array__free(&batch->outlines);
	array__free(&batch->folded_gaps);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-decoder/batch.h"

#include "cs-etm-decoder/step-cache.h"

void batch__use_cache(struct batch *batch, struct step_cache *cache)
{
	if (!batch->cache)
		batch->cache = step_cache__get(cache);
	batch->arena = batch->cache->store->arena;
}

void batch__clear(struct batch *batch)
{
	batch->packets.nr = batch->stamps.nr = batch->cycles.nr = batch->log.nr = 0;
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
}

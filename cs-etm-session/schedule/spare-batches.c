// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/spare-batches.h"

#include "cs-etm-synth/calls/digest.h"

/* Entries of a log that the bytes before a sync point seldom pass. */
#define SMALL_LOG 8192

bool batch__is_large(const struct batch *batch)
{
	return batch->log.room > SMALL_LOG;
}

struct batch *spare_batches__pop(struct spare_batches *spares, bool large)
{
	struct batch **list = &spares->by_size[spares->by_size[large] ? large : !large];
	struct batch *batch = *list;

	if (batch)
		*list = batch->next;
	return batch;
}

/* A new batch only when there is no spare of either size, so that their number stays bounded. */
struct batch *spare_batches__take(struct spare_batches *spares, bool large)
{
	return spare_batches__pop(spares, large) ?: digested_batch__new();
}

void spare_batches__put(struct spare_batches *spares, struct batch *batch)
{
	struct batch **list = &spares->by_size[batch__is_large(batch)];

	batch__clear(batch);
	batch->next = *list;
	*list = batch;
}

void spare_batches__free(struct spare_batches *spares)
{
	for (struct batch *batch; (batch = spare_batches__pop(spares, false));)
		digested_batch__delete(batch);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Batches that wait to be used again. Small and large are kept apart, or in time all would grow large. */
#ifndef CS_ETM_SESSION_SCHEDULE_SPARE_BATCHES_H
#define CS_ETM_SESSION_SCHEDULE_SPARE_BATCHES_H

#include "cs-etm-decoder/batch.h"

/* A zeroed one is empty. */
struct spare_batches {
	struct batch *by_size[2];
};

bool batch__is_large(const struct batch *batch);

/* An empty batch, of the wanted size if there is one. NULL if there is none at all. */
struct batch *spare_batches__pop(struct spare_batches *spares, bool large);

/* The same, or else a new one. NULL if memory ran out. */
struct batch *spare_batches__take(struct spare_batches *spares, bool large);
void spare_batches__put(struct spare_batches *spares, struct batch *batch);
void spare_batches__free(struct spare_batches *spares);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Packets travel in batches, which grow to hold whatever the bytes given to an engine yield. */
#ifndef CS_ETM_DECODER_BATCH_H
#define CS_ETM_DECODER_BATCH_H

#include "cs-etm-base/array.h"
#include "cs-etm-decoder/packet.h"

struct step;
struct step_cache;

/* One step of a run, and the batch's totals up to and with it. */
struct log_entry {
	const struct step *step;
	uint32_t instructions, taken;
};

/*
 * A timestamp. There can be one every few instructions and most are never looked at, so they stay
 * out of the packets. It came when the batch had @packets packets and @steps log entries; one
 * that falls inside a run does not count that run among its @packets.
 */
struct stamp {
	uint64_t ticks;
	uint32_t packets, steps;
};

struct batch {
	ARRAY(struct packet) packets;
	ARRAY(struct stamp) stamps;
	ARRAY(struct log_entry) log;
	struct step_cache *cache; /* a reference that keeps the log's steps alive, or NULL */
	struct batch *next;	  /* in whatever list it waits */
};

static inline int batch__add(struct batch *batch, const struct packet *packet)
{
	return array__push(&batch->packets, *packet);
}

static inline int batch__add_stamp(struct batch *batch, uint64_t ticks)
{
	return array__push(&batch->stamps, (struct stamp){ ticks, (uint32_t)batch->packets.nr,
							   (uint32_t)batch->log.nr });
}

/* Empties @batch, but keeps its memory. */
void batch__clear(struct batch *batch);
void batch__free(struct batch *batch);

#endif

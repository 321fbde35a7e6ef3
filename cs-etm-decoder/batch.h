/* SPDX-License-Identifier: GPL-2.0 */
/* Packets travel in batches, which grow to hold whatever the bytes given to an engine yield. */
#ifndef CS_ETM_DECODER_BATCH_H
#define CS_ETM_DECODER_BATCH_H

#include "cs-etm-base/array.h"
#include "cs-etm-decoder/step.h"

struct outline;
struct step_cache;

/*
 * A timestamp, or a cycle count. There can be one every few instructions and most are never looked
 * at, so they stay out of the packets. It came when the batch had @packets packets and @steps log
 * entries; one that falls inside a sequence does not count that sequence among its @packets.
 */
struct stamp {
	uint64_t ticks; /* or the cycles of the batch, up to and with this count */
	uint32_t packets, steps;
};

typedef ARRAY(struct stamp) stamp_array;

static inline bool stamp__precedes(const struct stamp *stamp, uint32_t packet, uint32_t entry)
{
	return stamp->packets <= packet && stamp->steps <= entry;
}

/* A gap inside a sequence (fold.h), which came before this entry and after so many taken branches. */
struct folded_gap {
	uint32_t entry, taken;
};

struct batch {
	ARRAY(struct packet) packets;
	stamp_array stamps, cycles;
	ARRAY(struct log_entry) log;
	ARRAY(struct outline) outlines; /* once they are drawn */
	ARRAY(struct folded_gap) folded_gaps;
	struct step_cache *cache; /* a reference that keeps the log's steps alive, or NULL */
	const char *arena;	  /* the cache's */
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

static inline uint64_t batch__cycles_before(const struct batch *batch, size_t index)
{
	return index ? batch->cycles.items[index - 1].ticks : 0;
}

static inline int batch__add_cycles(struct batch *batch, uint64_t cycles)
{
	cycles += batch__cycles_before(batch, batch->cycles.nr);
	return array__push(&batch->cycles, (struct stamp){ cycles, (uint32_t)batch->packets.nr,
							   (uint32_t)batch->log.nr });
}

/* Readies @batch, unless it has a cache already, for the steps of @cache. */
void batch__use_cache(struct batch *batch, struct step_cache *cache);

/* Gives an empty @batch room for what @bytes of any usual trace yield. Returns 0 or -ENOMEM. */
int batch__expect(struct batch *batch, size_t bytes, bool timestamps);

/* Empties @batch, but keeps its memory. */
void batch__clear(struct batch *batch);
void batch__free(struct batch *batch);

#endif

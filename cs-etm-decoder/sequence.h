/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sequence is ranges that the native engine has counted but not spelled out. It is a part
 * of the batch's log; each entry there is a step, and each step lists its ranges. So a reader can
 * find the Nth instruction by binary search, and look only at the ranges near it.
 */
#ifndef CS_ETM_DECODER_SEQUENCE_H
#define CS_ETM_DECODER_SEQUENCE_H

#include "cs-etm-decoder/batch.h"

/* A range of a log. */
struct log_place {
	uint32_t entry, range;
};

static inline const struct step *batch__step(const struct batch *batch, uint32_t entry)
{
	return arena__step(batch->arena, log_entry__step(&batch->log.items[entry]));
}

static inline uint64_t batch__bias(const struct batch *batch, uint32_t entry)
{
	return log_entry__bias(&batch->log.items[entry]);
}

/* A range of an entry, at the addresses that ran. */
static inline struct range batch__range(const struct batch *batch, uint32_t entry, uint32_t index)
{
	return range__biased(batch__step(batch, entry)->ranges[index], batch__bias(batch, entry));
}

static inline uint64_t batch__start(const struct batch *batch, uint32_t entry)
{
	return batch__step(batch, entry)->start + batch__bias(batch, entry);
}

/* The totals of the entries before @index. */
static inline struct log_entry log__before(const struct batch *batch, uint32_t index)
{
	return index ? batch->log.items[index - 1] : (struct log_entry){};
}

static inline uint32_t sequence__instructions(const struct batch *batch, struct sequence sequence)
{
	return log__before(batch, sequence.end).instructions -
	       log__before(batch, sequence.first).instructions;
}

static inline uint32_t sequence__taken(const struct batch *batch, struct sequence sequence)
{
	return log__before(batch, sequence.end).taken - log__before(batch, sequence.first).taken;
}

/* The entry that holds its @nth instruction, counting from 1; @sequence.end if none does. */
uint32_t sequence__find_instruction(const struct batch *batch, struct sequence sequence,
				    uint64_t nth);

/* The same for its @nth taken branch. */
uint32_t sequence__find_taken(const struct batch *batch, struct sequence sequence, uint64_t nth);

#endif

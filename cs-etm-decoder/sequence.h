/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sequence is ranges that the native engine has counted but not spelled out. It is a part
 * of the batch's log; each entry there is a step, and each step lists its ranges. So a reader can
 * find the Nth instruction by binary search, and look only at the ranges near it.
 */
#ifndef CS_ETM_DECODER_SEQUENCE_H
#define CS_ETM_DECODER_SEQUENCE_H

#include "cs-etm-decoder/batch.h"

/*
 * What a few atoms do from one address. Processes that map the same code share a step, so its
 * addresses are those of @view. Each log entry has the bias that gives the addresses that ran.
 */
struct step {
	uint64_t start;
	/* The first and the last range that end in a taken branch, or NULL. */
	const struct range *first_taken, *last_taken;
	uint64_t last_target; /* of @last_taken; UNKNOWN_ADDRESS if the next step starts there */
	/* Enough to follow calls by, if none comes before the last range. */
	struct range last;
	uint64_t low, high; /* every range lies between these */
	bool inner_calls;
	uint32_t view, nr_ranges;
	const struct range *ranges[];
};

/* The step's offset in the arena, in units. */
static inline uint32_t log_entry__step(const struct log_entry *entry)
{
	return entry->where % BIT(STEP_BITS);
}

static inline uint64_t log_entry__bias(const struct log_entry *entry)
{
	return (int64_t)(entry->where & -BIT(STEP_BITS)) >> (STEP_BITS - 12);
}

static inline const struct step *arena__step(const char *arena, uint32_t step)
{
	return (const struct step *)(arena + step * STEP_UNIT);
}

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

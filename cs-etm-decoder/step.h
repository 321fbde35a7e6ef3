/* SPDX-License-Identifier: GPL-2.0 */
/* Steps, and the entries that name them in a batch's log. */
#ifndef CS_ETM_DECODER_STEP_H
#define CS_ETM_DECODER_STEP_H

#include "cs-etm-base/base.h"
#include "cs-etm-decoder/packet.h"

/*
 * What a few atoms do from one address. Processes that map the same code share a step, so its
 * addresses are those of @view. Each log entry has the bias that gives the addresses that ran.
 */
struct step {
	uint64_t start;
	/* The first and the last range that end in a taken branch, or NULL. */
	const struct range *first_taken, *last_taken;
	uint64_t last_target; /* of @last_taken; UNKNOWN_ADDRESS if the next step starts there */
	/* Enough to follow calls by. It has legs only if a call comes before its last range. */
	struct range last;
	uint64_t low, high; /* every range lies between these */
	uint32_t nr_legs;
	uint32_t view, nr_ranges;
	const struct range *ranges[];
};

/* The ranges of a step up to and with the next call, return or its end. Legs lie after @ranges. */
struct leg {
	uint64_t start, end; /* of the first, and of the last */
	uint64_t low, high;
	uint32_t instructions;
	uint8_t first, nr_ranges;
	bool calls; /* at its end */
};

static inline const struct leg *step__legs(const struct step *step)
{
	return (const struct leg *)(step->ranges + step->nr_ranges);
}

/* A log entry names its step by an offset in the cache's arena: so many bits, of units this large. */
#define STEP_BITS 24
#define STEP_UNIT 64ul
/* The other bits hold a bias, which is a multiple of 4096 and, up or down, less than this. */
#define MAX_BIAS BIT(51)

/* One step of a sequence, and the batch's totals up to and with it. */
struct log_entry {
	uint64_t where;
	uint32_t instructions, taken;
};

static inline uint64_t log_entry__where(uint32_t step, uint64_t bias)
{
	return bias << (STEP_BITS - 12) | step;
}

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

#endif

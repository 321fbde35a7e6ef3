/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts ETMv4 and ETE trace into excerpts, without reading any code. An excerpt is all that the trace
 * says from one address up to the next. A kernel runs the same few again and again.
 */
#ifndef CS_ETM_DECODER_PATCHES_EXCERPT_H
#define CS_ETM_DECODER_PATCHES_EXCERPT_H

#include "cs-etm-base/base.h"
#include "cs-etm-decoder/etm4.h"

#define MAX_EXCERPT_ATOMS 8192

enum excerpt_ending {
	ENDS_UNSEEN,	   /* trace stopped, or had too many atoms */
	ENDS_AT_ADDRESS,   /* @end is a branch's target, or restates where the atoms have led */
	ENDS_IN_EXCEPTION, /* instructions that spend no atom ran on, up to @end */
};

struct excerpt {
	uint64_t start, end;
	const uint64_t *atoms; /* the oldest in bit 0 of the first word; 1 for E */
	uint32_t nr_atoms;
	uint8_t ending; /* enum excerpt_ending */
	uint8_t level;
	bool enters; /* no branch led to @start: an exception did, or trace began there */
};

#define EXCERPT_MEMO_BITS 16

/* Remembers the packets of recent excerpts. A zeroed one is empty. */
struct excerpt_memo {
	uint64_t slots[1 << EXCERPT_MEMO_BITS];
};

struct excerpt_reader {
	const struct etm4_config *config;
	const uint8_t *at, *end;
	uint8_t lowest_level; /* what runs at a lower exception level is passed over */
	/* Optional. What was given out twice may then be passed over, and the ticks are not kept. */
	struct excerpt_memo *memo;

	uint64_t ticks;		/* the latest timestamp, or 0 */
	uint64_t context_ticks; /* as they were at the context of the latest excerpt */

	/* The rest is private. */
	uint64_t history[3];
	uint64_t start, ticks_base, next_context_ticks;
	uint32_t nr_atoms;
	uint8_t level, start_level;
	bool in_sync, wanted, open, enters, after_address;
	uint64_t atoms[MAX_EXCERPT_ATOMS / 64 + 1];
};

/* Reading starts at the first sync point in @bytes. */
void excerpt_reader__init(struct excerpt_reader *reader, const struct etm4_config *config,
			  uint8_t lowest_level, const uint8_t *bytes, size_t size);

/* False at the end of the bytes. @excerpt's atoms last until the next call. */
bool excerpt_reader__next(struct excerpt_reader *reader, struct excerpt *excerpt);

static inline size_t excerpt__nr_words(const struct excerpt *excerpt)
{
	return (excerpt->nr_atoms + 63) / 64;
}

static inline bool excerpt__atom(const struct excerpt *excerpt, uint32_t index)
{
	return excerpt->atoms[index / 64] >> index % 64 & 1;
}

/* Stands for the whole excerpt, and is never 0. */
static inline uint64_t excerpt__hash(const struct excerpt *excerpt)
{
	uint64_t hash = hash_pair(excerpt->start, excerpt->nr_atoms << 5 | excerpt->level << 3 |
							  excerpt->ending << 1 | excerpt->enters);

	hash = hash_pair(hash ^ hash >> 32, excerpt->end);
	for (size_t i = 0; i < excerpt__nr_words(excerpt); i++)
		hash = hash_pair(hash ^ hash >> 32, excerpt->atoms[i] ^ excerpt->atoms[i] >> 32);
	return hash | 1;
}

#endif

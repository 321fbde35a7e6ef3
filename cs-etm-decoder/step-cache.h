/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the native engine remembers of the code: blocks, each scanned once, and steps, which say
 * where a few atom packets lead from a location. One thread fills a cache. Batches hold references
 * to it, so that other threads can read the steps that they log.
 */
#ifndef CS_ETM_DECODER_STEP_CACHE_H
#define CS_ETM_DECODER_STEP_CACHE_H

#include <stdatomic.h>

#include "cs-etm-decoder/run.h"
#include "cs-etm-decoder/scan.h"

/* More would take fewer steps, but a loop with random branches would have too many kinds. */
#define STEP_PACKETS 3

/*
 * Above the packets of a step's key, for the return stack. There a return needs no address, so a
 * step ends at any call or indirect branch, and the next one may start inside a packet.
 */
#define SKIPPED_ATOMS_SHIFT 24
#define ENDS_AT_CALLS (1u << 31)

/* These keep a batch's instruction total within 32 bits. Longer blocks stay out of the log. */
#define MAX_LOGGED_BLOCK 1024
#define MAX_STEP_INSTRUCTIONS (24 * MAX_LOGGED_BLOCK)

/* Instructions up to and with the first that spends an atom. */
struct block {
	struct range ranges[2]; /* for an N and for an E; a count of 0 if nothing can be read */
	uint64_t after[2]; /* the location that each leads to; unknown after an indirect branch */
	struct block *next[2]; /* the blocks there, once known */
	struct step *steps[2]; /* each range as a step of its own, once needed */
	uint8_t loss;	       /* if set, the code ends before any atom is spent, for this cause */
	bool unconditional;    /* a branch that an N cannot be right for */
};

/* A line of the step table. */
struct slot {
	uint64_t location;
	uint64_t tag;  /* see code_key__tag() */
	uint64_t next; /* the location afterwards, or UNKNOWN_LOCATION after an indirect branch */
	/* The step's instructions and taken branches; no instructions if it cannot be taken whole. */
	uint16_t instructions;
	uint8_t taken;
	/* With ENDS_AT_CALLS: the packets that it uses up, the atoms of the next, and if it calls. */
	uint8_t packets : 2, atoms : 5, calls : 1;
	uint32_t step; /* its offset in the arena */
};

struct step_cache {
	struct slot *slots;
	unsigned int shift; /* turns a hash into an index */
	size_t nr_slots;
	char *arena; /* blocks and steps */
	size_t arena_used;
	struct scanner scanner;
	atomic_uint references;
};

/* What blocks depend on besides their location. */
struct code_key {
	struct code_source *source;
	uint32_t view; /* below 2^31 */
	bool waits_are_traced;
};

struct step_cache *step_cache__new(void);
struct step_cache *step_cache__get(struct step_cache *cache);
void step_cache__put(struct step_cache *cache);

/* Whether it is time to start a new cache. A full one can still take one batch's worth. */
bool step_cache__is_full(const struct step_cache *cache);

/* These return 0, or a negative errno: -ENOMEM, or the code source's. */
int step_cache__block(struct step_cache *cache, const struct code_key *key, uint64_t location,
		      struct block **block);
int step_cache__single_step(struct step_cache *cache, const struct code_key *key,
			    struct block *block, bool executed, const struct step **step);

/* As scanner__scan(), for a part of a block. */
int step_cache__scan(struct step_cache *cache, const struct code_key *key, uint64_t location,
		     uint64_t stop, struct scan *scan);

/* Brings the slot for some atom packets, the oldest in the low byte, to where its search starts. */
int step_cache__load_slot(struct step_cache *cache, const struct code_key *key, uint64_t location,
			  uint32_t packets);

static inline uint64_t code_key__tag(const struct code_key *key, uint32_t packets)
{
	return (uint64_t)(key->view << 1 | key->waits_are_traced) << 32 | packets;
}

/* Where the search for a slot starts: at a cache line, in which it nearly always ends. */
static inline size_t slot__index(uint64_t location, uint64_t tag, unsigned int shift)
{
	return ((location << 30 ^ location >> 34 ^ tag) * 0x9e3779b97f4a7c15ull) >> shift & ~1ull;
}

static inline bool slot__is_for(const struct slot *slot, uint64_t location, uint64_t tag)
{
	return slot->location == location && slot->tag == tag;
}

#endif

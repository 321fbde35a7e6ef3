/* SPDX-License-Identifier: GPL-2.0 */
/* The native engine: A64 trace of ETMv4 and ETE, decoded from a cache of the code's steps. */
#ifndef CS_ETM_DECODER_NATIVE_H
#define CS_ETM_DECODER_NATIVE_H

#include "cs-etm-decoder/batch.h"
#include "cs-etm-decoder/code.h"
#include "cs-etm-decoder/etm4.h"

/* The most bytes that one batch may be decoded from. */
#define NATIVE_MAX_BYTES (160u << 10)
#define RETURN_STACK_DEPTH 16

enum native_sync {
	SEEKING_ASYNC,
	SEEKING_INFO,
	IN_SYNC,
};

/* All that carries over from one byte to the next. It holds no pointer, so it can change threads. */
struct native_state {
	uint64_t address; /* of the next instruction, or UNKNOWN_ADDRESS */
	uint64_t history[3];
	uint64_t ticks; /* 0 until the first timestamp after trace info */
	uint64_t returns[RETURN_STACK_DEPTH];
	struct context context;
	uint32_t cycle_threshold;
	uint8_t nr_returns;
	uint8_t sync; /* enum native_sync */
	uint8_t loss; /* the cause for which bytes are being skipped, if they are */
	bool has_context;
	bool awaits_target; /* an indirect branch was taken */
	bool walked;	    /* @address comes from following the code, not from a packet */
};

enum native_until {
	UNTIL_STOP,
	UNTIL_RANGE,	 /* or until a packet has given a range */
	UNTIL_VIEW_ENDS, /* or until a loss, or a context that may need another view */
};

/* Bytes to decode, and how far that got. */
struct native_input {
	const uint8_t *bytes;
	size_t size;
	size_t stop; /* no packet that starts here or later is decoded; at most @size */
	bool last;   /* no bytes follow these */
	enum native_until until;
	size_t done; /* in and out: where the next packet starts */
	size_t sync; /* out: where the latest A-sync starts; untouched if there was none */
};

struct native {
	struct etm4_config config;
	struct code_source *code;
	struct step_cache *cache;
	bool plain; /* for tests: go atom by atom, never by the fast path */
	struct native_state state;
};

enum native_result {
	NATIVE_DONE,	/* but for a packet that is not whole yet, which must be passed again */
	NATIVE_FOREIGN, /* the packet at @done needs the reference engine */
	NATIVE_STOPPED, /* as @until asked */
};

/* Whether the native engine can decode what @unit emits for A64 code. */
bool native__applies(const struct cs_etm_unit *unit);

/* Readies @native for the start of a unit's bytes. */
void native__init(struct native *native, const struct cs_etm_unit *unit, struct code_source *code,
		  struct step_cache *cache);

/*
 * Appends to @out, which must hold no steps of another cache. Returns an enum native_result, or a
 * negative errno: -ENOMEM, or the code source's. Damaged trace is a gap, not an error.
 */
int native__decode(struct native *native, struct native_input *input, struct batch *out);

static inline void native_state__push_return(struct native_state *state, uint64_t address)
{
	if (state->nr_returns == RETURN_STACK_DEPTH)
		memmove(state->returns, state->returns + 1, --state->nr_returns * sizeof(address));
	state->returns[state->nr_returns++] = address;
}

/* Whether the same bytes would give the same packets from either state. */
bool native_state__equal(const struct native_state *a, const struct native_state *b);

#endif

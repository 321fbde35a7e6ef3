/* SPDX-License-Identifier: GPL-2.0 */
/* What the native engine is given, and what it keeps between calls. */
#ifndef CS_ETM_DECODER_NATIVE_STATE_H
#define CS_ETM_DECODER_NATIVE_STATE_H

#include "cs-etm-decoder/batch.h"
#include "cs-etm-decoder/code.h"
#include "cs-etm-decoder/etm4.h"
#include "cs-etm-decoder/location.h"

#define RETURN_STACK_DEPTH 16

/* The locations after the latest calls, in a ring: a push onto a full one drops the oldest. */
struct return_stack {
	uint64_t locations[RETURN_STACK_DEPTH];
	uint32_t top, nr;
};

static inline void return_stack__push(struct return_stack *stack, uint64_t location)
{
	stack->locations[++stack->top % RETURN_STACK_DEPTH] = location;
	stack->nr += stack->nr < RETURN_STACK_DEPTH;
}

static inline uint64_t return_stack__pop(struct return_stack *stack)
{
	stack->nr--;
	return stack->locations[stack->top-- % RETURN_STACK_DEPTH];
}

enum native_sync {
	SEEKING_ASYNC,
	SEEKING_INFO,
	IN_SYNC,
};

/* How the current location is known, or why it is not. */
enum whereabouts {
	WHERE_UNKNOWN,
	WHERE_AWAITED, /* an indirect branch was taken */
	WHERE_RESUMED, /* an exception came: if no address does, atoms go on from its return address */
	WHERE_GIVEN,	/* by a packet, or the return stack */
	WHERE_WALKED,	/* by following the code */
	WHERE_DISPUTED, /* given after trace info, against the code: fine only if Trace On follows */
};

/* All that carries over from one byte to the next. It holds no pointer, so it can change threads. */
struct native_state {
	uint64_t location; /* of the next instruction, or UNKNOWN_LOCATION */
	uint64_t history[3];
	uint64_t ticks; /* 0 until the first timestamp after trace info */
	struct return_stack returns;
	struct context context;
	uint32_t cycle_threshold;
	uint32_t uncommitted; /* elements, by the packets so far */
	uint8_t sync;	      /* enum native_sync */
	uint8_t where;	      /* enum whereabouts */
	uint8_t loss;	      /* the cause for which bytes are being skipped, if they are */
	bool lacks_code;      /* that cause is the code source's */
	bool has_context, aarch32;
	bool after_info; /* nothing has moved since trace info */
};

enum native_until {
	UNTIL_STOP,
	UNTIL_RANGE,	 /* or until just before atoms that give a range */
	UNTIL_VIEW_ENDS, /* or until a loss, or a context that may need another view */
};

/* Bytes to decode, and how far that got. */
struct native_input {
	const uint8_t *bytes;
	size_t size;
	size_t stop; /* no packet that starts here or later is decoded; at most @size */
	bool last;   /* no bytes follow these */
	enum native_until until;
	size_t done;		  /* in and out: where the next packet starts */
	const uint64_t *position; /* of @bytes among all of the unit's; NULL if that is not known */
};

struct native {
	struct etm4_config config;
	struct code_source *code;
	struct step_cache *cache;
	bool plain; /* for tests: go atom by atom, never by the fast path */
	struct native_state state;
};

enum native_result {
	NATIVE_DONE,	/* but for the bytes from @done on, which must be passed again */
	NATIVE_STOPPED, /* as @until asked */
};

/* Between the engine's parts: a packet cannot be taken until more of what follows it is known. */
#define NEEDS_MORE_BYTES 2

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of the reference engine. Each uses only those below it.
 *
 *   opencsd.c          feeds OpenCSD from one sync point to the next
 *   etm3.c             ETMv3 and PTM: what their packets and elements add
 *   packets.c          ETMv4 and ETE: watches packets on their way to OpenCSD's decoder
 *   returns.c          is their return stack, since OpenCSD's crashes
 *   speculation.c      keeps from it the mispredicts that it crashes on
 *   elements.c         holds its ranges and exceptions to the code, and gives them out
 *   marks.c            delays what packets say until OpenCSD has caught up with them
 *   position.c         knows where execution is, and what contradicts that
 *   context.c, code.c  select a view, and read its code
 *   output.c           keeps packets until they are confirmed, and accounts for what was lost
 *
 * OpenCSD holds back all that is not an instruction until the next instruction comes, drops it at
 * an error or at the end, and walks code from addresses that it does not know. So only its ranges
 * and exceptions are used, and only while the packets show that it is on track.
 */
#ifndef CS_ETM_DECODER_OPENCSD_STATE_H
#define CS_ETM_DECODER_OPENCSD_STATE_H

#include "cs-etm-decoder/amend.h"
#include "cs-etm-decoder/etm4.h"
#include "cs-etm-decoder/opencsd/tree.h"
#include "cs-etm-decoder/scan.h"

#define MAX_RETURNS 16

/* Addresses here are as trace has them: bit 0 marks T32. */

enum mark_type {
	MARK_TRACE_INFO,
	MARK_TRACE_ON,
	MARK_ADDRESS,
	MARK_CONTEXT, /* @value is the address in its packet, or UNKNOWN_ADDRESS */
	MARK_TIMESTAMP,
	MARK_CYCLES,
	MARK_TRANSACTION, /* @value is as in a packet */
	MARK_EXCEPTION_RETURN,
	MARK_ATOMS,  /* of ETMv3 */
	MARK_CANCEL, /* ETMv3: an exception kept the last instruction from finishing */
	/* These go with the elements of their packet. */
	MARK_EXCEPTION, /* @value is the return address */
	MARK_Q,		/* @value is where execution goes on */
	MARK_SOURCE,	/* @value is the address of the branch */
};

/* What a packet said. */
struct mark {
	enum mark_type type;
	uint64_t offset;
	uint64_t value;
	struct context context;
	bool is_target;	   /* EXCEPTION: the last branch led straight to the return address */
	bool with_context; /* ADDRESS */
	bool aarch32, in_exception; /* CONTEXT */
};

/* What is known of the address that execution has reached. */
enum position {
	POSITION_LOST,	  /* whatever OpenCSD makes of atoms is a guess */
	POSITION_AWAITED, /* after an indirect branch: an address comes, or the return stack has it */
	POSITION_TRACKED,  /* OpenCSD knows it */
	POSITION_RESUMED,  /* if no address comes, atoms go on from an exception's return address */
	POSITION_DISPUTED, /* given after trace info, against the code: fine if Trace On follows */
	POSITION_GIVEN,	   /* by a packet */
	POSITION_WALKED,   /* by following the code */
};

/* The atoms, exceptions and their like that have been neither committed nor cancelled. */
struct speculation {
	uint64_t depth;
	uint64_t held;	     /* by OpenCSD, which has not seen those before the sync point */
	uint64_t bare_atoms; /* bit 0: the newest is an atom, and no address came after it */
	bool addressed;	     /* the last packet was the one address after an atom */
};

/* A packet that is not in the trace. */
struct stand_in {
	ocsd_etmv4_i_pkt_type type; /* 0 unless one is on its way */
	bool hides_address;	    /* the last was an address, in place of this one: */
	uint64_t address;
};

/* What the packets have said since the last restart of OpenCSD. */
struct watch {
	uint64_t end;	    /* of the last packet */
	uint64_t ticks;	    /* 0 until the first timestamp after trace info */
	bool has_info;	    /* nothing counts before a trace-info packet */
	bool has_context;   /* nor do atoms before a context */
	bool is_atom;	    /* PTM: the last packet is */
	bool is_tail_chain; /* the last packet ends such an exception, which no code leads to */
	unsigned int atoms; /* of the last packet that have given no range */
	uint32_t atom_bits; /* those atoms, the oldest in bit 0 */
	struct speculation speculation;
	struct stand_in stand_in;
	bool has_open, open_has_context;
	struct mark open; /* an exception or Q element that waits for its address */
};

/* The ranges since the last address that fitted. */
struct doubt {
	bool exists;
	struct batch_mark mark;
	uint64_t offset, address; /* of the first */
};

/* All that opencsd__reset() clears. */
struct progress {
	struct code_source *code;
	int error;

	uint64_t base;	  /* the offset of the first held byte */
	uint64_t fed;	  /* of the first that OpenCSD will not have after this feed */
	uint64_t restart; /* of the sync point where it last started */
	uint64_t offset;  /* of the packet being turned into output */
	bool running;	  /* or else we skip to the next sync point */

	struct watch watch;
	size_t next_mark;

	enum position position;
	uint64_t address;
	bool after_info; /* nothing has moved since trace info */
	bool returning;	 /* from an M-profile handler, to where no packet has said yet */
	uint64_t returns[MAX_RETURNS];
	unsigned int nr_returns;

	struct context context;
	bool has_context, aarch32;
	struct code_span span; /* the last that OpenCSD read in its view */
	struct scanner scanner;

	struct doubt doubt;
	/* Bytes from @lost_from on are lost for the reason in @gap, if that has a cause. */
	struct gap gap;
	uint64_t lost_from;
};

#define KNOWN_RANGE_BITS 12

/* What the code says of a range that OpenCSD gave before. */
struct known_range {
	uint64_t start, end; /* a location and an address; @end is 0 in a free entry */
	uint32_t view;
	struct scan scan;
};

struct opencsd {
	struct tree tree;
	struct cs_etm_unit unit;
	struct etm4_config config;
	bool etm4, speculates;
	bool unsupported; /* OpenCSD cannot decode the unit at all */
	ARRAY(uint8_t) held;
	ARRAY(struct mark) marks;
	struct batch pending;
	struct step_cache *cache; /* the caller's, for trying views; or NULL */
	struct progress now;
	struct known_range known[BIT(KNOWN_RANGE_BITS)];
};

/* Whether what OpenCSD says is of interest. */
static inline bool opencsd__is_live(const struct opencsd *opencsd)
{
	return opencsd->now.running && !opencsd->now.error;
}

/* Only the first error is kept. */
static inline void opencsd__fail(struct opencsd *opencsd, int err)
{
	if (!opencsd->now.error)
		opencsd->now.error = err;
}

static inline uint64_t opencsd__held_end(const struct opencsd *opencsd)
{
	return opencsd->now.base + opencsd->held.nr;
}

static inline const uint8_t *opencsd__held_at(const struct opencsd *opencsd, uint64_t offset)
{
	return opencsd->held.items + (offset - opencsd->now.base);
}

static inline uint64_t without_t32_bit(uint64_t address)
{
	return address & ~(uint64_t)LOCATION_T32;
}

#endif

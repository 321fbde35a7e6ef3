/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of the reference engine:
 *
 *   opencsd.c            feeds OpenCSD from one sync point to the next
 *   packets.c      watches the packets on their way to its decoder
 *   speculation.c  keeps from it the mispredicts that it cannot take
 *   returns.c      is its return stack
 *   elements.c     turns what the decoder gives into ranges and exceptions
 *   code.c         reads code for it, and classifies branches
 *   cache.c        packs ranges into runs, and tries views, as the native engine does
 *   output.c       fills the batch, and accounts for what was lost
 *
 * OpenCSD holds back all that is not an instruction until the next instruction comes, drops it at
 * an error or at the end, and walks code from addresses that it does not know. So only its ranges
 * and exceptions are used, and only while the packets show that it is on track.
 */
#ifndef CS_ETM_DECODER_OPENCSD_STATE_H
#define CS_ETM_DECODER_OPENCSD_STATE_H

#include "cs-etm-decoder/etm4.h"
#include "cs-etm-decoder/opencsd/tree.h"
#include "cs-etm-decoder/opencsd/opencsd.h"

#define MAX_RETURNS 16
#define NR_SPANS 4

enum mark_type {
	MARK_TRACE_INFO,
	MARK_TRACE_ON,
	MARK_ADDRESS,
	MARK_CONTEXT, /* @value is as for opencsd__give_context() */
	MARK_TIMESTAMP,
	MARK_CYCLES,
	MARK_TRANSACTION, /* @value is as in a packet */
	MARK_EXCEPTION,	  /* @value is the return address */
	MARK_Q,		  /* @value is where execution goes on */
};

/* A packet that waits for the speculative ones before it to be committed. */
struct mark {
	enum mark_type type;
	uint64_t offset;
	uint64_t value;
	struct context context;
	bool is_target;	   /* EXCEPTION: the last branch led straight to the return address */
	bool with_context; /* ADDRESS */
	bool is_a64, in_exception; /* CONTEXT */
};

/* What is known of the address that execution has reached. */
enum position {
	POSITION_LOST,	  /* whatever OpenCSD makes of atoms is a guess */
	POSITION_AWAITED, /* after an indirect branch: an address comes, or the return stack has it */
	POSITION_TRACKED, /* OpenCSD knows it */
	POSITION_GIVEN,	  /* and so do we, from a packet */
	POSITION_WALKED,  /* or from following the code */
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
	bool gave_address;  /* PTM: the last packet did */
	unsigned int atoms; /* of the last packet that have given no range */
	uint32_t atom_bits; /* those atoms, the oldest in bit 0 */
	struct speculation speculation;
	struct stand_in stand_in;
	bool has_open, open_has_context;
	struct mark open; /* an exception or Q element that waits for its address */
};

/* All that opencsd__start() clears. */
struct progress {
	struct code_source *code;
	uint64_t quiet;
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
	uint64_t returns[MAX_RETURNS]; /* bit 0 marks T32 */
	unsigned int nr_returns;

	uint32_t run_start;  /* the first entry of the batch's log that no packet covers yet */
	struct block **link; /* where the block at @link_address is, or will be, noted; or NULL */
	uint64_t link_address;

	struct context context;
	bool has_context, is_a64;
	struct code_span
		spans[NR_SPANS]; /* the last that were used in its view, the latest first */

	/* Bytes from @lost_from on are lost for the reason in @gap, if that has a cause. */
	struct gap gap;
	uint64_t lost_from;
	bool gap_given;
	size_t gap_packet; /* 1 + its index in the batch, or 0 if it is in an earlier one */
};

struct opencsd {
	struct tree tree;
	struct cs_etm_unit unit;
	struct etm4_config config;
	bool etm4, speculates;
	ARRAY(uint8_t) held;
	ARRAY(struct mark) marks;
	struct batch *out;
	struct progress now;
};

/* Whether what OpenCSD says is of interest. */
static inline bool opencsd__is_live(const struct opencsd *opencsd)
{
	return opencsd->now.running && !opencsd->now.error;
}

static inline bool opencsd__is_heard(const struct opencsd *opencsd)
{
	return opencsd->now.offset >= opencsd->now.quiet && !opencsd->now.error;
}

static inline uint64_t opencsd__held_end(const struct opencsd *opencsd)
{
	return opencsd->now.base + opencsd->held.nr;
}

static inline const uint8_t *opencsd__held_at(const struct opencsd *opencsd, uint64_t offset)
{
	return opencsd->held.items + (offset - opencsd->now.base);
}

/* packets.c */
/* The next timestamp, or else the last, or else UNKNOWN_TICKS. */
uint64_t opencsd__next_ticks(struct opencsd *opencsd);
void opencsd__on_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			const void *data, uint32_t size, const uint8_t *bytes);
void opencsd__on_ptm_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			    const void *data, uint32_t size, const uint8_t *bytes);
/* Acts on the marks up to @offset. Returns the exception or Q element there, if there is one. */
const struct mark *opencsd__take_marks(struct opencsd *opencsd, uint64_t offset);
/* Gives a gap at @offset, after what came before it, and skips to the next sync point. */
void opencsd__stop(struct opencsd *opencsd, uint64_t offset, enum cs_etm_loss_cause cause);
/* The trace contradicts the code. */
void opencsd__contradict(struct opencsd *opencsd);
/* Call it once OpenCSD is through with a packet: notices atoms that had no address to run from. */
void opencsd__check_atoms(struct opencsd *opencsd);

/* speculation.c: takes note of @packet. False if OpenCSD must not be given it. */
bool opencsd__may_speculate(struct opencsd *opencsd, const ocsd_etmv4_i_pkt *packet);

/* returns.c */
void opencsd__push_return(struct opencsd *opencsd, uint64_t address, bool t32);
/* Like tree__feed(), for held bytes. */
size_t opencsd__feed_with_returns(struct opencsd *opencsd, uint64_t from, size_t size);
/* Must see each packet of such a feed first. Returns true if it made a stand-in of it. */
bool opencsd__swap_packet(struct opencsd *opencsd, ocsd_etmv4_i_pkt *packet);

/* elements.c */
ocsd_datapath_resp_t opencsd__on_element(const void *context, ocsd_trc_index_t index,
					 uint8_t trace_id, const ocsd_generic_trace_elem *element);

/* code.c */
uint32_t opencsd__read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			    uint32_t size, uint8_t *buffer);
enum cs_etm_loss_cause opencsd__why_unreadable(struct opencsd *opencsd, uint64_t address);
/* The flags of the taken branch that ends @element. @target is UNKNOWN_ADDRESS if not known. */
uint32_t opencsd__branch_flags(struct opencsd *opencsd, const ocsd_generic_trace_elem *element,
			       uint64_t *target);
/* Whether an atom would have been spent on any of the A64 code from @start to @end. */
bool opencsd__spends_atom(struct opencsd *opencsd, uint64_t start, uint64_t end);

/* cache.c */
/* Adds an A64 range to the open run, and follows it. False if it is not one block of the cache. */
bool opencsd__log_range(struct opencsd *opencsd, const ocsd_generic_trace_elem *element);
void opencsd__close_run(struct opencsd *opencsd);
/* Narrows the context's view to the one that fits the trace from @address on. */
void opencsd__try_views(struct opencsd *opencsd, uint64_t address);

/* output.c. All is dated by @now.offset, and the first error is kept in @now.error. */
void opencsd__fail(struct opencsd *opencsd, int err);
void opencsd__give(struct opencsd *opencsd, const struct packet *packet);
void opencsd__give_ticks(struct opencsd *opencsd, uint64_t ticks);
void opencsd__give_cycles(struct opencsd *opencsd, uint64_t cycles);
void opencsd__give_transaction(struct opencsd *opencsd, uint32_t flags);
/*
 * Takes the IDs and the level from @context. Returns whether the view has changed. @address is the
 * one in its packet if the native engine could go on from there, or else UNKNOWN_ADDRESS.
 */
bool opencsd__give_context(struct opencsd *opencsd, const struct context *context,
			   uint64_t address);
/* Trace stops. With a cause, the bytes from here are lost until opencsd__end_loss(). */
void opencsd__give_gap(struct opencsd *opencsd, enum cs_etm_loss_cause cause, uint64_t address);
/* Gives out the count of the bytes lost so far. */
void opencsd__count_loss(struct opencsd *opencsd);
void opencsd__end_loss(struct opencsd *opencsd);

#endif

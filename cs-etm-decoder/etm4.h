/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of ETMv4 and ETE, one at a time and without state. */
#ifndef CS_ETM_DECODER_ETM4_H
#define CS_ETM_DECODER_ETM4_H

#include <cs-etm/report.h>

#include "cs-etm-decoder/async.h"
#include "cs-etm-decoder/packet.h"

#define ETM4_HEADER_TIMESTAMP 0x02
#define ETM4_FIRST_ATOM_HEADER 0xc0
#define ETM4_MAX_CYCLE_THRESHOLD 0xfff /* TRCCCCTLR has 12 bits for it */

/* In place of a return address: an M-profile handler has returned straight into the next. */
#define ETM4_TAIL_CHAIN_ADDRESS 0xfffffffe

/* How far trace is read ahead, to tell what code ran or what is committed: a sync period or so. */
#define ETM4_LOOKAHEAD 4608

/* What the shape and meaning of packets depend on. */
struct etm4_config {
	uint32_t max_speculation;	    /* how many elements may wait for their commit */
	uint8_t context_id_size, vmid_size; /* in bytes */
	bool ete, m_profile, timestamps, cycle_counts, return_stack, q_elements, conditions;
	bool commits_in_cycle_counts, waits_are_traced, transactions_are_speculated;
	bool data_trace; /* loads and stores spend atoms too, which no engine decodes */
	bool plain;	 /* no speculation, Q elements, conditional or data trace */
};

enum etm4_type {
	ETM4_ATOMS,   /* perhaps with a cancel or a mispredict after them */
	ETM4_ADDRESS, /* perhaps with a context */
	ETM4_CONTEXT,
	ETM4_EXCEPTION, /* with the address, and any context, that follows it */
	ETM4_EXCEPTION_RETURN,
	ETM4_FUNCTION_RETURN,
	ETM4_SOURCE_ADDRESS, /* of the next branch that is taken */
	ETM4_Q,		     /* so many instructions ran, by a path that is not traced */
	ETM4_RESOLUTION,     /* a commit, a cancel or a mispredict, and nothing else */
	ETM4_TRANSACTION_START,
	ETM4_TRANSACTION_COMMIT,
	ETM4_TRANSACTION_FAILURE,
	ETM4_TIMESTAMP,
	ETM4_CYCLE_COUNT, /* perhaps with a commit */
	ETM4_ASYNC,
	ETM4_TRACE_INFO,
	ETM4_TRACE_ON,
	ETM4_RESET,
	ETM4_OVERFLOW,
	ETM4_DISCARD,
	ETM4_IGNORED, /* says nothing of the flow: padding, events, markers, instrumentation */
	ETM4_BAD,
};

/* A value that replaces the bits of an earlier one under @mask. */
struct etm4_update {
	uint64_t bits, mask;
};

struct etm4_packet {
	enum etm4_type type;
	bool has_address; /* which enters the history */
	bool has_context, has_context_id, has_vmid, has_cycles;
	bool aarch32;	/* the context is */
	bool at_target; /* the exception's address is also the last branch's target */
	bool mispredict, in_transaction;
	uint8_t level, history_index;
	uint8_t nr_atoms;
	uint16_t exception;
	uint32_t atoms; /* the oldest in bit 0; 1 for E */
	uint32_t context_id, vmid;
	uint32_t cycles; /* a count above the threshold; in trace info, the threshold */
	uint32_t count;	 /* a Q element's instructions, or 0; in trace info, uncommitted elements */
	uint32_t commit, cancel;
	struct etm4_update value; /* the address, with bit 0 set for T32; or the timestamp */
};

struct etm4_config etm4__config(const struct cs_etm_unit *unit);

/* Parses the packet at @bytes. Returns its size, or 0 if it does not end within @size bytes. */
size_t etm4__parse(const struct etm4_config *config, const uint8_t *bytes, size_t size,
		   struct etm4_packet *packet);

/* Unpacks an atom packet: returns how many atoms, with the oldest in bit 0 of @atoms. */
unsigned int etm4__atoms(uint8_t header, uint32_t *atoms);

/* For the A and R profiles, and for the M profile. */
enum exception_class etm4__exception_class(uint16_t number);
enum exception_class etm4__m_exception_class(uint16_t number);

/* The offset of the first whole A-sync, or @size. */
size_t etm4__find_async(const uint8_t *bytes, size_t size);

/*
 * Looks for the next timestamp in the packets that start at @bytes. @ticks holds the last one, or
 * 0 after trace info. Returns 0 having updated it, -ENOENT if there is none in ETM4_LOOKAHEAD
 * bytes, or -EAGAIN if the bytes end before that is known.
 */
int etm4__peek_timestamp(const struct etm4_config *config, const uint8_t *bytes, size_t size,
			 uint64_t *ticks);

static inline uint64_t etm4_update__apply(struct etm4_update update, uint64_t earlier)
{
	return (earlier & ~update.mask) | update.bits;
}

#endif

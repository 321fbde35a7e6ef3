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

/* How far past a context trace is read, to tell what code ran: a sync period, and a bit. */
#define ETM4_LOOKAHEAD 4608

/* What the shape of packets depends on. */
struct etm4_config {
	uint8_t context_id_size, vmid_size; /* in bytes */
	bool ete, timestamps, cycle_counts, return_stack;
	bool commits_in_cycle_counts, waits_are_traced;
	bool plain; /* no speculation, Q elements, conditional or data trace */
};

enum etm4_type {
	ETM4_ATOMS,
	ETM4_ADDRESS, /* perhaps with a context */
	ETM4_CONTEXT,
	ETM4_EXCEPTION, /* with the address, and any context, that follows it */
	ETM4_TIMESTAMP,
	ETM4_CYCLE_COUNT,
	ETM4_ASYNC,
	ETM4_TRACE_INFO,
	ETM4_TRACE_ON,
	ETM4_OVERFLOW,
	ETM4_DISCARD,
	ETM4_IGNORED, /* says nothing of the flow: padding, events, markers */
	ETM4_FOREIGN, /* valid, but left to the reference engine; its size is not worked out */
	ETM4_BAD,
};

/* A value that replaces the bits of an earlier one under @mask. */
struct etm4_update {
	uint64_t bits, mask;
};

struct etm4_packet {
	enum etm4_type type;
	bool has_context, has_context_id, has_vmid, has_cycles;
	bool aarch32;	/* the address or the context is not A64's */
	bool at_target; /* the exception's address is also the last branch's target */
	uint8_t level, history_index;
	uint8_t nr_atoms;
	uint16_t exception;
	uint32_t atoms; /* the oldest in bit 0; 1 for E */
	uint32_t context_id, vmid;
	uint32_t cycles;	  /* a count above the threshold; in trace info, the threshold */
	struct etm4_update value; /* the address, or the timestamp */
};

struct etm4_config etm4__config(const struct cs_etm_unit *unit);

/* Parses the packet at @bytes. Returns its size, or 0 if it does not end within @size bytes. */
size_t etm4__parse(const struct etm4_config *config, const uint8_t *bytes, size_t size,
		   struct etm4_packet *packet);

/* Unpacks an atom packet: returns how many atoms, with the oldest in bit 0 of @atoms. */
unsigned int etm4__atoms(uint8_t header, uint32_t *atoms);

enum exception_class etm4__exception_class(uint16_t number);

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

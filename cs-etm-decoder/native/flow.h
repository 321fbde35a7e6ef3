/* SPDX-License-Identifier: GPL-2.0 */
/* How the native engine follows the code from packet to packet, and gives out what it finds. */
#ifndef CS_ETM_DECODER_NATIVE_FLOW_H
#define CS_ETM_DECODER_NATIVE_FLOW_H

#include "cs-etm-decoder/native/native.h"

#define NO_GAP SIZE_MAX

/* One call of native__decode(). */
struct pass {
	struct native *native;
	struct native_state *state;
	struct native_input *input;
	struct batch *out;
	struct block **link; /* where the block at the current address is, or will be, noted */
	uint32_t run_start;  /* the first log entry that no packet covers yet */
	size_t gap;	     /* the packet that skipped bytes are charged to */
	size_t skipped_from;
	uint64_t interrupted_at; /* 0 after a system call, which may be an exec */
	bool gave_range;
};

/* All that return an int give 0 or a negative errno. */
int pass__take_atoms(struct pass *pass, const struct etm4_packet *packet);
int pass__take_address(struct pass *pass, const struct etm4_packet *packet);
int pass__take_exception(struct pass *pass, const struct etm4_packet *packet);

/* The fast path takes any number of packets, perhaps none. */
bool pass__may_go_fast(const struct pass *pass);
int pass__go_fast(struct pass *pass);

/* Gives out a packet, after a run for the steps that were logged before it. */
int pass__emit(struct pass *pass, const struct packet *packet);
int pass__close_run(struct pass *pass);

/* With a cause, the bytes from here to the next range are charged to the gap. */
int pass__open_gap(struct pass *pass, enum cs_etm_loss_cause cause, uint64_t address);
int pass__charge_skipped(struct pass *pass);

/* A gap after which nothing can be trusted until the next sync point. */
int pass__lose_sync(struct pass *pass, enum cs_etm_loss_cause cause);

#endif

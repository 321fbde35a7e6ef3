/* SPDX-License-Identifier: GPL-2.0 */
/* Reads code from a location up to the next instruction that spends an atom. */
#ifndef CS_ETM_DECODER_SCAN_H
#define CS_ETM_DECODER_SCAN_H

#include "cs-etm-decoder/code.h"
#include "cs-etm-decoder/location.h"

/* A zeroed one is ready to be aimed. */
struct scanner {
	struct code_source *source;
	uint32_t view;
	bool waits_are_traced;
	struct code_span span; /* the last that was read in @view */
};

struct scan {
	struct range range; /* as if a branch at its end were taken; it may be empty */
	uint64_t target;    /* the location that a direct branch leads to, or UNKNOWN_LOCATION */
	bool spends_atom;   /* the last instruction does */
	bool unconditional; /* it is a branch that an N atom cannot be right for */
};

static inline void scanner__aim(struct scanner *scanner, struct code_source *source, uint32_t view,
				bool waits_are_traced)
{
	if (view != scanner->view)
		scanner->span = (struct code_span){};
	scanner->source = source;
	scanner->view = view;
	scanner->waits_are_traced = waits_are_traced;
}

/*
 * Reads no instruction that starts at the address @stop or later. Returns as code_source.find does,
 * or CS_ETM_LOSS_BAD_PACKET if the code comes to a UDF, or is too long without a branch to be real.
 * In either case @scan has what could have run.
 */
int scanner__scan(struct scanner *scanner, uint64_t location, uint64_t stop, struct scan *scan);

#endif

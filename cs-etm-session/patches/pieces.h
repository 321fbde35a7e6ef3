/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a plan's trace as pieces that can be parsed apart: each is one source's, from a sync point. */
#ifndef CS_ETM_SESSION_PATCHES_PIECES_H
#define CS_ETM_SESSION_PATCHES_PIECES_H

#include "cs-etm-decoder/patches/excerpt.h"
#include "cs-etm-session/machine/source.h"

/* A source whose trace can be cut into excerpts. */
struct surveyed_source {
	struct source source;
	struct etm4_config config;
	uint8_t host_level;   /* at which the host's kernel runs */
	uint8_t lowest_level; /* and a guest's, if there is code for one */
};

typedef ARRAY(struct surveyed_source) surveyed_sources;

/* The 64-bit kernel of the host, or of a guest; or NULL. */
struct binary *kernel_of(const struct machine *machine, bool guest);

#define PIECES_STOP 1

struct piece_sink {
	/*
	 * Takes the next piece of the source with index @source. It may keep @bytes, leaving any other
	 * array in their place. Returns 0, PIECES_STOP or a negative errno.
	 */
	int (*take)(struct piece_sink *sink, uint32_t source, byte_array *bytes);
	surveyed_sources *sources; /* emptied, then filled in the same order by every reading */
};

/* Returns 0, or what stopped it. Trace that cannot be read is left for decoding to report. */
int pieces__read(const struct machine *machine, const fragment_array *plan,
		 struct piece_sink *sink);

#endif

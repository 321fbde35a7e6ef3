/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One trace unit's bytes in, packets out:
 *
 *   engine.c ──▶ native/    ETMv4 and ETE, from a cache of the code's steps
 *            └─▶ opencsd/   ETMv3 and PTM, and any protocol on request
 *
 * Bytes come in pieces, cut anywhere. Any thread may decode a piece beforehand, as a draft: from its
 * first sync point, to the first of the next piece if it is shown enough of that. The engine decodes
 * what lies between two drafts, most often nothing, and adopts a draft that starts in its own state.
 */
#ifndef CS_ETM_DECODER_ENGINE_H
#define CS_ETM_DECODER_ENGINE_H

#include "cs-etm-decoder/frames.h"
#include "cs-etm-decoder/native/native.h"

#define MAX_PIECE_SIZE (64u << 10)
#define MAX_AHEAD (48u << 10)

struct opencsd;

struct draft {
	struct batch *batch; /* the caller's to provide */
	bool exists;	     /* otherwise what follows is not set */
	size_t start, end;   /* the bytes that it covers, which may go on past the piece */
	struct native_state at_start, at_end;
};

struct piece {
	byte_array bytes; /* at most MAX_PIECE_SIZE */
	size_t ahead;	  /* later bytes of its unit, which lie after those; at most MAX_AHEAD */
	size_t searched;  /* so many of them are known to come before the next draft's sync point */
	bool first;	  /* no bytes of its unit come before it */
	struct draft draft;
};

/* What an engine is started with. All of it must outlive the engine. */
struct engine_setup {
	const struct cs_etm_unit *unit;
	struct code_source *code;
	enum cs_etm_engine choice;
	/* OpenCSD is slow to set up, so engines of one unit pass theirs on through here. */
	struct opencsd **spare;
};

struct engine {
	struct engine_setup setup;
	struct native native;
	struct opencsd *opencsd;
	byte_array carry;  /* the bytes that native has not decoded yet */
	uint64_t position; /* of those, among all that it was given */
	size_t covered;	   /* bytes yet to be given that a draft has covered */
};

/* Whether the native engine gets the bytes. Only then are there drafts. */
bool engine_choice__is_native(enum cs_etm_engine choice, const struct cs_etm_unit *unit);

static inline bool engine_setup__is_native(const struct engine_setup *setup)
{
	return engine_choice__is_native(setup->choice, setup->unit);
}

/* Returns 0 or -ENOMEM. */
int piece__add_ahead(struct piece *piece, const uint8_t *bytes, size_t size);

/* Whether it has enough bytes ahead for its draft to end where the next will start. */
bool piece__sees_next_draft(struct piece *piece);

/* Drafts @piece if it can; on any thread. Returns 0, -ENOMEM, or the code source's error. */
int piece__draft(struct piece *piece, const struct engine_setup *setup, struct step_cache *cache);

void engine__init(struct engine *engine, const struct engine_setup *setup);
void engine__exit(struct engine *engine);

#define ENGINE_ADOPTED 1

/*
 * Decodes the next @piece into @out, an empty batch. Returns 0, or ENGINE_ADOPTED if the batch of
 * the draft follows @out. Damaged trace is a gap. The errors are -ENOMEM, the code source's, and
 * -EOPNOTSUPP for a unit that is set up in a way that the engine cannot decode.
 */
int engine__decode(struct engine *engine, const struct piece *piece, struct step_cache *cache,
		   struct batch *out);

/* Puts off a small @piece until the next call. False if it must be decoded now. */
bool engine__defer(struct engine *engine, const struct piece *piece);

/* No more bytes will come: gives out what was held back. Returns as engine__decode() does. */
int engine__finish(struct engine *engine, struct step_cache *cache, struct batch *out);

#endif

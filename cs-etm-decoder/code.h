/* SPDX-License-Identifier: GPL-2.0 */
/* Where an engine reads instructions. A view is one address space at one time, and never changes. */
#ifndef CS_ETM_DECODER_CODE_H
#define CS_ETM_DECODER_CODE_H

#include "cs-etm-decoder/packet.h"

#define UNKNOWN_TICKS UINT64_MAX
#define UNKNOWN_POSITION UINT64_MAX

struct code_span {
	uint64_t start, end;
	const uint8_t *bytes; /* of @start; valid for as long as the view is */
};

#define SEGMENT_ALIGNMENT 4096ull

/* Addresses that show nothing but a part of one file, which is the same in any view. */
struct code_segment {
	uint64_t start, end; /* both aligned */
	const void *file;    /* NULL if there is no such segment: the ends are then only a hint */
	uint64_t offset;     /* of @start */
};

/* One of the views that a selected view may stand for. */
struct candidate {
	uint32_t view;
	uint32_t doubtful_view; /* the same code, for trace that would fit another candidate too */
	bool premature;		/* its code had probably not been loaded yet */
};

struct code_source {
	/*
	 * Sets @context->view for a context that has just come. An engine first passes NULL for
	 * @ticks. If that returns false, the view depends on the time: the engine calls again with
	 * the next timestamp in the trace; failing that the last; failing that UNKNOWN_TICKS.
	 */
	bool (*select)(struct code_source *source, struct context *context, const uint64_t *ticks);
	/*
	 * Finds the readable bytes around @address. Returns 0, or why there are none as an enum
	 * cs_etm_loss_cause, or a negative errno that the engine stops with.
	 */
	int (*find)(struct code_source *source, uint32_t view, uint64_t address,
		    struct code_span *span);
	/* Optional. Finds the candidate that is @age before the latest; false if there is none. */
	bool (*candidate)(struct code_source *source, uint32_t view, unsigned int age,
			  struct candidate *candidate);
	/* Optional. Finds the segment around @address. */
	void (*segment)(struct code_source *source, uint32_t view, uint64_t address,
			struct code_segment *segment);

	/* An engine sets these before it calls select(). */
	uint64_t
		position; /* of the context among the engine's bytes; UNKNOWN_POSITION in a draft */
	uint64_t address; /* where the context starts, or UNKNOWN_ADDRESS */
	/* select() sets this if it lacked the position. No draft is then made. */
	bool spoils_draft;
};

/* Whether a selected view stands for several. */
static inline bool code__has_candidates(struct code_source *source, uint32_t view)
{
	struct candidate candidate;

	return source->candidate && source->candidate(source, view, 1, &candidate);
}

#endif

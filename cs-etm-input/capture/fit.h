/* SPDX-License-Identifier: GPL-2.0 */
/* Finds how a trace unit was set up, by decoding a sample of its trace in different ways. */
#ifndef CS_ETM_INPUT_CAPTURE_FIT_H
#define CS_ETM_INPUT_CAPTURE_FIT_H

#include "cs-etm-input/capture/memory.h"

/* What a decode made of a unit's bytes, from its first sync point on. */
struct outcome {
	uint64_t decoded, unmapped,
		damaged;	 /* bytes: the last are unparsable, or contradict the code */
	uint64_t contradictions; /* the places where such bytes start */
	uint64_t unseen_calls;	 /* returns that a return stack could not predict */
	uint64_t instructions, taken_branches;
	bool has_code; /* or else the packets were only parsed */
};

struct fit {
	const struct memory *memory;
	struct cs_etm_trace_opts sample;
	uint64_t fixed; /* FIELD_BIT() of each register that must stay as it is */
	struct cs_etm_unit_opts unit;
	struct outcome outcome; /* of @unit */
	struct outcome parsed;	/* the best that its packets alone gave */
};

#define FIELD_BIT(field) BIT((field) / sizeof(uint32_t))

/*
 * Sets the outcomes, having changed the unit's registers if others explain the sample clearly better.
 * Returns 0, -ENOMEM, or -EOPNOTSUPP for a set-up that no engine takes.
 */
int fit__improve(struct fit *fit);

bool fit__beats(const struct fit *fit, const struct fit *other);

/* Turns on timestamps and context IDs if the sample has them: decoding does not depend on those. */
int fit__find_extras(struct fit *fit);

/* Grows with what was understood. */
uint64_t outcome__merit(const struct outcome *outcome);

/* Whether @outcome is so much better than @other that chance will not explain it. */
bool outcome__beats(const struct outcome *outcome, const struct outcome *other);

void outcome__add(struct outcome *sum, const struct outcome *more);

#endif

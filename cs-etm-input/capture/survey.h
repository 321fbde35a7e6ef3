/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out which trace IDs a raw buffer holds, and what kind of source is behind each. */
#ifndef CS_ETM_INPUT_CAPTURE_SURVEY_H
#define CS_ETM_INPUT_CAPTURE_SURVEY_H

#include <cs-etm/machine.h>

#include "cs-etm-decoder/port.h"

/* Stands for the one unit of a buffer without frames. */
#define UNFRAMED_ID 1

/* What one trace ID's bytes have shown so far. */
struct source_survey {
	uint64_t bytes;
	uint64_t first_sync_at; /* the @position of the piece that held it */
	/* Sync points of the length that ETMv4 and ETMv3 have, and those that the usual packet follows. */
	uint32_t etm4_syncs, etm3_syncs, etm4_starts, etm3_starts;
	uint32_t itm_packets, itm_errors;
	uint32_t stm_syncs;

	uint32_t zeros, zeros_before_mark, ones;
	uint8_t itm_payload; /* bytes that are still to come */
	bool itm_continued;  /* bit 7 says whether more are */
};

struct survey {
	enum cs_etm_framing framing; /* not CS_ETM_FRAMING_DETECT */
	struct source_survey sources[NR_TRACE_IDS];
	struct deframer deframer;
	struct port port;
	byte_array port_frames;
};

enum source_kind {
	SOURCE_UNKNOWN,	 /* too little of it is left to tell */
	SOURCE_SOFTWARE, /* ITM or STM */
	SOURCE_ETM3,	 /* or PTM */
	SOURCE_ETM4,	 /* or ETE */
};

/* NULL if memory ran out. */
struct survey *survey__new(enum cs_etm_framing framing);
void survey__delete(struct survey *survey);

/* Takes the next piece of the buffer, which lies at @position and is whole frames, if any. */
int survey__add(struct survey *survey, const uint8_t *bytes, size_t size, uint64_t position);

enum source_kind source_survey__kind(const struct source_survey *source);

/* How well the framing fits: a wrong one breaks up most sync points. */
uint64_t survey__score(const struct survey *survey);

#endif

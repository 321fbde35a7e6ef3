/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Dates a thread's instructions. A timestamp dates what ran before it, so the instructions that
 * share one, a span, are spread evenly between it and the timestamp before.
 *
 * Times are in thousandths of what a viewer calls a microsecond: of a real one, of a tick of the
 * trace clock, or of an instruction.
 */
#ifndef CS_ETM_TOOL_VIEWS_AXIS_H
#define CS_ETM_TOOL_VIEWS_AXIS_H

#include <cs-etm/report.h>

#define AXIS_UNIT 1000

/* Shared by a session's threads. Set @clock and zero the rest. */
struct axis {
	enum cs_etm_clock clock;
	uint64_t first_tick;
	/* Of the spans whose two ends are known, to guess the length of the others. */
	uint64_t total_time, total_instructions;
};

/* Of one thread. Positions count its instructions. A zeroed one is before the first. */
struct span {
	uint64_t stamp; /* 0 if nothing dates it */
	uint64_t first_position, last_position;
	uint64_t start, end;
	bool sleeps; /* the CPU waited for an interrupt just after @sleep_position, */
	uint64_t sleep_position, sleep; /* for this long */
	bool after_gap;			/* so @start is only a lower bound */
};

/* The timestamp of @sample on this axis; 0 if it has none. */
uint64_t axis__stamp(struct axis *axis, const struct cs_etm_sample *sample);

/* Ends @span at @position and dates it. If it is not @whole, time is left for the rest. */
void span__close(struct span *span, struct axis *axis, uint64_t position, bool whole);

/* The time of a position in a closed span. */
uint64_t span__time(const struct span *span, uint64_t position);

/* Starts the next span where the closed one ended. */
void span__reopen(struct span *span, uint64_t stamp, bool after_gap);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/axis.h"

#include "cs-etm-base/base.h"

#define TICKS_BEFORE_FIRST 1000 /* room for what the first timestamps date */

uint64_t axis__stamp(struct axis *axis, const struct cs_etm_sample *sample)
{
	uint64_t tick = sample->trace_time;

	if (axis->clock == CS_ETM_CLOCK_KERNEL)
		return sample->time;
	if (axis->clock != CS_ETM_CLOCK_OWN || !tick)
		return 0;
	/* Viewers keep times as doubles, which cannot hold fractions of a large count. */
	if (!axis->first_tick)
		axis->first_tick = tick;
	tick += TICKS_BEFORE_FIRST;
	return tick > axis->first_tick ? AXIS_UNIT * (tick - axis->first_tick) : 0;
}

static uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	double scaled = (double)value * (double)numerator / (double)denominator;

	return scaled < 0x1p62 ? (uint64_t)scaled : BIT(62);
}

static uint64_t guess_duration(const struct axis *axis, uint64_t instructions)
{
	if (axis->clock == CS_ETM_CLOCK_NONE)
		return AXIS_UNIT * instructions;
	if (!axis->total_instructions)
		return instructions;
	return scale(instructions, axis->total_time, axis->total_instructions);
}

void span__close(struct span *span, struct axis *axis, uint64_t position, bool whole)
{
	uint64_t instructions = position - span->first_position;
	uint64_t guess = guess_duration(axis, instructions), room;

	span->last_position = position;
	if (!span->stamp) {
		span->end = span->start + guess;
		return;
	}
	room = span->stamp - min_u64(span->stamp, span->start);
	span->end = span->start + room;
	if (span->after_gap) {
		span->start = span->end - min_u64(room, whole ? guess : 2 * guess);
		room = span->end - span->start;
	} else if (span->sleeps) {
		span->sleep = whole ? room - min_u64(room, guess) : 0;
	} else if (whole) {
		axis->total_time += room;
		axis->total_instructions += instructions;
	}
	if (!whole)
		span->end = span->start + min_u64(guess, room / 2);
}

uint64_t span__time(const struct span *span, uint64_t position)
{
	uint64_t awake = span->end - span->start - span->sleep;
	uint64_t instructions = span->last_position - span->first_position;

	if (position >= span->last_position)
		return span->end;
	if (awake == AXIS_UNIT * instructions && !span->sleep)
		return span->start + AXIS_UNIT * (position - span->first_position);
	return span->start + (position > span->sleep_position ? span->sleep : 0) +
	       scale(awake, position - span->first_position, instructions);
}

void span__reopen(struct span *span, uint64_t stamp, bool after_gap)
{
	*span = (struct span){
		.stamp = stamp,
		.first_position = span->last_position,
		.start = span->end,
		.after_gap = after_gap,
	};
}

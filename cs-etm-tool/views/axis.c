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

void segment__close(struct segment *segment, struct axis *axis, uint64_t position, bool whole)
{
	uint64_t instructions = position - segment->first_position;
	uint64_t guess = guess_duration(axis, instructions), room;

	segment->last_position = position;
	if (!segment->stamp) {
		segment->end = segment->start + guess;
		return;
	}
	room = segment->stamp - min_u64(segment->stamp, segment->start);
	segment->end = segment->start + room;
	if (segment->after_gap) {
		segment->start = segment->end - min_u64(room, whole ? guess : 2 * guess);
		room = segment->end - segment->start;
	} else if (segment->sleeps) {
		segment->sleep = whole ? room - min_u64(room, guess) : 0;
	} else if (whole) {
		axis->total_time += room;
		axis->total_instructions += instructions;
	}
	if (!whole)
		segment->end = segment->start + min_u64(guess, room / 2);
}

uint64_t segment__time(const struct segment *segment, uint64_t position)
{
	uint64_t awake = segment->end - segment->start - segment->sleep;
	uint64_t instructions = segment->last_position - segment->first_position;

	if (position >= segment->last_position)
		return segment->end;
	if (awake == AXIS_UNIT * instructions && !segment->sleep)
		return segment->start + AXIS_UNIT * (position - segment->first_position);
	return segment->start + (position > segment->sleep_position ? segment->sleep : 0) +
	       scale(awake, position - segment->first_position, instructions);
}

void segment__reopen(struct segment *segment, uint64_t stamp, bool after_gap)
{
	*segment = (struct segment){
		.stamp = stamp,
		.first_position = segment->last_position,
		.start = segment->end,
		.after_gap = after_gap,
	};
}

/* SPDX-License-Identifier: GPL-2.0 */
/* From the ticks of the architected counter to perf's nanoseconds, as TIME_CONV says. */
#ifndef CS_ETM_SESSION_MACHINE_CLOCK_H
#define CS_ETM_SESSION_MACHINE_CLOCK_H

#include <cs-etm/report.h>

struct clock {
	enum cs_etm_clock kind;
	bool forced; /* timestamps are taken as times, so they need not agree with the records' */
	uint64_t shift, multiplier, zero; /* a multiplier of 0 until the record has come */
	uint64_t base, mask;		  /* of a counter that wraps; a mask of 0 if it does not */
};

static inline uint64_t clock__time(const struct clock *clock, uint64_t ticks)
{
	uint64_t fraction;

	if (!clock->multiplier)
		return ticks;
	if (clock->mask)
		ticks = clock->base + ((ticks - clock->base) & clock->mask);
	fraction = ticks & ((1ull << clock->shift) - 1);
	return clock->zero + (ticks >> clock->shift) * clock->multiplier +
	       (fraction * clock->multiplier >> clock->shift);
}

#endif

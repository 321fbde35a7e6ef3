/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_BASE_CPU_TIME_H
#define CS_ETM_BASE_CPU_TIME_H

#include <time.h>

#include "cs-etm-base/base.h"

/* That the calling thread has used, in nanoseconds. It takes a system call. */
static inline uint64_t thread_cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

/* The least that a reading takes. Of the two that time something, only one's worth falls between them. */
static inline uint64_t thread_cpu_time__cost(void)
{
	uint64_t least = UINT64_MAX, before = thread_cpu_time();

	for (int i = 0; i < 4; i++) {
		uint64_t now = thread_cpu_time();

		least = min_u64(least, now - before);
		before = now;
	}
	return least;
}

#endif

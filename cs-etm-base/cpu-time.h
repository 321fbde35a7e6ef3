/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_BASE_CPU_TIME_H
#define CS_ETM_BASE_CPU_TIME_H

#include <stdint.h>
#include <time.h>

/* That the calling thread has used, in nanoseconds. It takes a system call. */
static inline uint64_t thread_cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}

#endif

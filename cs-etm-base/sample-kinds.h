/* SPDX-License-Identifier: GPL-2.0 */
/* Questions that the library and the command both ask of a sample. */
#ifndef CS_ETM_BASE_SAMPLE_KINDS_H
#define CS_ETM_BASE_SAMPLE_KINDS_H

#include <cs-etm/sample.h>
#include <linux/perf_event.h>

/* Where trace stops, these tell a taken branch from any other last instruction. */
#define TAKEN_FLAGS \
	(CS_ETM_FLAG_CALL | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_CONDITIONAL | CS_ETM_FLAG_INDIRECT)

static inline bool cpumode__is_user(uint8_t cpumode)
{
	return cpumode == PERF_RECORD_MISC_USER || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What to do about each trouble. The advice fits the recorder, and leaves out what was done already. */
#ifndef CS_ETM_SESSION_REMEDY_H
#define CS_ETM_SESSION_REMEDY_H

#include "cs-etm-session/loss-text.h"

/* They follow the causes of loss, which are troubles too. */
enum trouble {
	TROUBLE_CHANGED_CODE = NR_LOSS_CAUSES,
	TROUBLE_GUESSED_THREADS,
	TROUBLE_LATE_TRACE,
	TROUBLE_DROPPED_RECORDS,
};

enum circumstance {
	/* The recording's. */
	BY_SIMPLEPERF = 1 << 0,
	BY_SNAPSHOT = 1 << 1,
	BY_RAW_BUFFER = 1 << 2,
	WITH_SYMFS = 1 << 3,
	WITH_VMLINUX = 1 << 4,
	WITH_KCORE = 1 << 5,
	WITH_TIMESTAMPS = 1 << 6,
	WITH_KERNEL_CLOCK = 1 << 7, /* whether or not there are timestamps */
	WITH_CYCLE_COUNTS = 1 << 8,
	WITH_RETURN_STACK = 1 << 9,
	WITH_THREAD_IDS = 1 << 10,
	WITH_SWITCHES = 1 << 11,
	WITH_DROPPED_RECORDS = 1 << 12,
	WITH_JITDUMP = 1 << 13,
	/* The place's, where the trouble has one. */
	IN_CODE = 1 << 16,
	IN_KERNEL = 1 << 17,
	IN_MODULE = 1 << 18, /* or in code that the kernel made */
	IN_KNOWN_BUILD = 1 << 19,
	IN_VDSO = 1 << 20,
};

/* A constant sentence, or "". @circumstances are enum circumstance bits. */
const char *remedy(unsigned int trouble, uint32_t circumstances);

/* The bits for a place in @binary. */
uint32_t binary__circumstances(const struct cs_etm_binary *binary);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What each of the kernel's records does to the machine. */
#ifndef CS_ETM_SESSION_MACHINE_RECORD_EFFECTS_H
#define CS_ETM_SESSION_MACHINE_RECORD_EFFECTS_H

#include "cs-etm-session/machine/records.h"

struct parsed_record {
	const uint8_t *bytes;
	struct origin origin;
	uint16_t misc;
	const char **why;
};

struct record_effect {
	int (*apply)(struct records *records, const struct parsed_record *record);
	uint16_t min_size; /* without the trailer */
	bool early;	   /* it holds for the records before it too */
};

/* NULL for a type that does nothing. */
const struct record_effect *record_effect(uint32_t type);

#endif

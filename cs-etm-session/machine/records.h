/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the machine from perf's records. They come in file order, and are applied in time order. */
#ifndef CS_ETM_SESSION_MACHINE_RECORDS_H
#define CS_ETM_SESSION_MACHINE_RECORDS_H

#include "cs-etm-session/machine/layouts.h"
#include "cs-etm-session/machine/machine.h"
#include "cs-etm-session/machine/sinks.h"

struct held_record {
	uint64_t time;
	size_t offset; /* in the copies */
};

/* What an event's attribute says of the trace, if it is the trace event. */
struct event_setup {
	uint64_t config;
	uint32_t type;
	bool exclude_kernel, exclude_guest;
};

/* A zeroed one with its machine is empty. */
struct records {
	struct machine *machine;
	struct layouts layouts;
	ARRAY(struct event_setup) events;
	ARRAY(struct held_record) held;
	byte_array copies;
	uint64_t nr_ordered; /* ever held: this stands in for time where there is none */
	uint64_t nr_bytes;   /* of all those */
	uint64_t latest, latest_by_last_round; /* of their times */
	struct sinks sinks;
	uint64_t nr_lost, nr_bad;
};

/* Whether the place of a record of @type among the others matters. */
bool record_type__is_ordered(uint32_t type);

int records__add_event(struct records *records, const void *attr, size_t attr_size,
		       const uint64_t *ids, size_t nr_ids);

/* Both return 0 or a negative errno, and may set @why. Records after @until stay held. */
int records__add(struct records *records, const uint8_t *record, const char **why);
int records__apply(struct records *records, uint64_t until, const char **why);

/* Returns the time up to which all records have come. */
uint64_t records__end_round(struct records *records);

void records__free(struct records *records);

/* Whether every trace event says that it leaves the kernel out. */
bool records__exclude_kernel(const struct records *records);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The events of a recording, as far as they say where its records keep their time, CPU and thread. */
#ifndef CS_ETM_SESSION_MACHINE_LAYOUTS_H
#define CS_ETM_SESSION_MACHINE_LAYOUTS_H

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-base/perf-sample.h"

/* A zeroed one has no events. */
struct layouts {
	ARRAY(struct perf_event_attr) attrs;
	struct map by_id; /* to an index into @attrs */
	bool some_untimed;
	bool pauses;	    /* some event pauses the trace */
	bool starts_paused; /* the trace waits for another event to resume it */
	bool chosen_clock;  /* perf record -k: times are not on the clock that TIME_CONV is for */
};

int layouts__add(struct layouts *layouts, const void *attr, size_t attr_size, const uint64_t *ids,
		 size_t nr_ids);
void layouts__free(struct layouts *layouts);

/* Whether every record of the kernel's has a time. */
static inline bool layouts__timed(const struct layouts *layouts)
{
	return layouts->attrs.nr && !layouts->some_untimed && layouts->attrs.items->sample_id_all;
}

/* Of the event that wrote @record. NULL if there are no events. */
const struct perf_event_attr *layouts__attr(const struct layouts *layouts, const uint8_t *record);

/* For a record of the kernel's, or a sample. False if it is too short. */
bool layouts__origin(const struct layouts *layouts, const uint8_t *record, struct origin *origin);

#endif

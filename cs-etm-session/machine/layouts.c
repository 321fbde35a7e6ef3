// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/layouts.h"

int layouts__add(struct layouts *layouts, const void *attr, size_t attr_size, const uint64_t *ids,
		 size_t nr_ids)
{
	struct perf_event_attr event = {};

	if (attr_size < PERF_ATTR_SIZE_VER0)
		return -EINVAL;
	memcpy(&event, attr, min_u64(attr_size, sizeof(event)));
	if (!layouts->nr_events++)
		layouts->first = event;
	layouts->differ |= event.sample_type != layouts->first.sample_type;
	layouts->chosen_clock |= event.use_clockid;
	layouts->some_untimed |= !(event.sample_type & PERF_SAMPLE_TIME);
	for (size_t i = 0; i < nr_ids; i++) {
		struct map_entry *entry = map__insert(&layouts->by_id, load_le64(ids + i), 0);

		if (!entry)
			return -ENOMEM;
		entry->value = event.sample_type;
	}
	return 0;
}

void layouts__free(struct layouts *layouts)
{
	map__free(&layouts->by_id);
}

bool layouts__origin(const struct layouts *layouts, const uint8_t *record, struct origin *origin)
{
	size_t at = layouts->differ ? record_id_offset(&layouts->first, record) : 0;
	const struct map_entry *entry;
	struct perf_event_attr attr = layouts->first;

	/* What perf makes up at the start has ID 0, and the first event's layout. */
	entry = at ? map__find(&layouts->by_id, load_le64(record + at), 0) : NULL;
	if (entry)
		attr.sample_type = entry->value;
	return origin__parse(origin, &attr, record);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/layouts.h"

int layouts__add(struct layouts *layouts, const void *attr, size_t attr_size, const uint64_t *ids,
		 size_t nr_ids)
{
	struct perf_event_attr event = {};

	if (attr_size < PERF_ATTR_SIZE_VER0)
		return -EINVAL;
	memcpy(&event, attr, min_u64(attr_size, sizeof(event)));
	if (array__push(&layouts->attrs, event))
		return -ENOMEM;
	layouts->pauses |= !!(attr__aux_action(&event) & AUX_ACTION_PAUSE);
	layouts->starts_paused |= !!(attr__aux_action(&event) & AUX_ACTION_START_PAUSED);
	layouts->chosen_clock |= event.use_clockid;
	layouts->some_untimed |= !(event.sample_type & PERF_SAMPLE_TIME);
	for (size_t i = 0; i < nr_ids; i++) {
		struct map_entry *entry = map__insert(&layouts->by_id, load_le64(ids + i), 0);

		if (!entry)
			return -ENOMEM;
		entry->value = layouts->attrs.nr - 1;
	}
	return 0;
}

void layouts__free(struct layouts *layouts)
{
	array__free(&layouts->attrs);
	map__free(&layouts->by_id);
}

const struct perf_event_attr *layouts__attr(const struct layouts *layouts, const uint8_t *record)
{
	const struct perf_event_attr *first = layouts->attrs.items;
	size_t at = layouts->attrs.nr > 1 ? record_id_offset(first, record) : 0;
	const struct map_entry *entry =
		at ? map__find(&layouts->by_id, load_le64(record + at), 0) : NULL;

	/* What perf makes up at the start has ID 0, and the first event's layout. */
	return entry ? first + entry->value : first;
}

bool layouts__origin(const struct layouts *layouts, const uint8_t *record, struct origin *origin)
{
	static const struct perf_event_attr no_fields;

	return origin__parse(origin, layouts__attr(layouts, record) ?: &no_fields, record);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/layouts.h"

#include "cs-etm-base/perf-format.h"

#define HEADER_SIZE sizeof(struct perf_event_header)

/* One word each, in this order. */
static const uint64_t trailer_fields[] = {
	PERF_SAMPLE_TID,
	PERF_SAMPLE_TIME,
	PERF_SAMPLE_ID,
	PERF_SAMPLE_STREAM_ID,
	PERF_SAMPLE_CPU,
	PERF_SAMPLE_IDENTIFIER,
	0,
};
static const uint64_t sample_fields[] = {
	PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,	  PERF_SAMPLE_TID,
	PERF_SAMPLE_TIME,	PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
	PERF_SAMPLE_STREAM_ID,	PERF_SAMPLE_CPU,  0,
};

int layouts__add(struct layouts *layouts, const void *attr, size_t attr_size, const uint64_t *ids,
		 size_t nr_ids)
{
	struct perf_event_attr event = {};

	if (attr_size < PERF_ATTR_SIZE_VER0)
		return -EINVAL;
	memcpy(&event, attr, min_u64(attr_size, sizeof(event)));
	if (!layouts->nr_events++) {
		layouts->first = event.sample_type;
		layouts->no_trailers = !event.sample_id_all;
	}
	layouts->differ |= event.sample_type != layouts->first;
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

static size_t size_of(const uint64_t *fields, uint64_t layout)
{
	size_t size = 0;

	for (; *fields; fields++)
		size += layout & *fields ? sizeof(uint64_t) : 0;
	return size;
}

static void read_fields(const uint64_t *fields, uint64_t layout, const uint8_t *at,
			struct origin *origin)
{
	for (; *fields; fields++) {
		if (!(layout & *fields))
			continue;
		if (*fields == PERF_SAMPLE_TID) {
			origin->pid = (int32_t)load_le32(at);
			origin->tid = (int32_t)load_le32(at + 4);
		} else if (*fields == PERF_SAMPLE_TIME) {
			origin->time = load_le64(at);
		} else if (*fields == PERF_SAMPLE_CPU) {
			origin->cpu = (int32_t)load_le32(at);
		} else if (*fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) {
			origin->id = load_le64(at);
		}
		at += sizeof(uint64_t);
	}
}

bool layouts__origin(const struct layouts *layouts, const uint8_t *record, struct origin *origin)
{
	size_t size = load_le16(record + offsetof(struct perf_event_header, size)), wanted;
	bool sample = load_le32(record) == PERF_RECORD_SAMPLE;
	const uint64_t *fields = sample ? sample_fields : trailer_fields;
	uint64_t layout = sample || !layouts->no_trailers ? layouts->first : 0;

	*origin = (struct origin){ .pid = -1, .tid = -1, .cpu = -1, .body_size = size };
	/* What perf makes up at the start has ID 0, and the first event's layout. */
	if (layouts->differ && (layout & PERF_SAMPLE_IDENTIFIER) && size >= HEADER_SIZE + 8) {
		uint64_t id = load_le64(record + (sample ? HEADER_SIZE : size - 8));
		const struct map_entry *entry = map__find(&layouts->by_id, id, 0);

		layout = entry ? entry->value : layout;
	}
	wanted = size_of(fields, layout);
	if (size < HEADER_SIZE + wanted)
		return false;
	origin->body_size -= sample ? 0 : wanted;
	read_fields(fields, layout, record + (sample ? HEADER_SIZE : origin->body_size), origin);
	return true;
}

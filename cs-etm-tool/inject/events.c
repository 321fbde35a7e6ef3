// SPDX-License-Identifier: GPL-2.0
/* Draws up an injected file's events. */
#include "cs-etm-tool/inject/header.h"

/* In a CoreSight PERF_RECORD_AUXTRACE_INFO. */
#define PMU_TYPE_OFFSET 28

/* As in perf, well clear of the IDs that the kernel gave out. */
#define ID_GAP 1000000000

static int find_pmu_type(void *type, const struct cs_etm_record *record)
{
	if (record->type != PERF_RECORD_AUXTRACE_INFO ||
	    record->size < PMU_TYPE_OFFSET + sizeof(uint32_t))
		return 0;
	*(uint32_t *)type = load_le32((const uint8_t *)record->bytes + PMU_TYPE_OFFSET);
	return 1;
}

static const struct cs_etm_event *find_trace_event(struct cs_etm_recording *recording)
{
	const struct cs_etm_event *event;
	uint32_t type;

	if (cs_etm_recording__records(recording, find_pmu_type, &type) > 0)
		for (size_t i = 0; (event = cs_etm_recording__event(recording, i)); i++)
			if (((const struct perf_event_attr *)event->attr)->type == type)
				return event;
	return cs_etm_recording__event(recording, 0);
}

static struct header_event *header__add(struct header *header, const void *attr, size_t attr_size,
					const uint64_t *ids, size_t nr_ids)
{
	struct header_event *event = &header->events[header->nr_events++];

	memcpy(event->bytes, attr, min_u64(attr_size, sizeof(event->bytes)));
	event->attr.size = sizeof(event->bytes);
	/* perf before 6.13 takes these for damage. */
	memset(event->bytes + AUX_ACTION_OFFSET, 0, sizeof(uint32_t));
	event->ids = ids;
	event->nr_ids = nr_ids;
	return event;
}

static void header__add_recorded(struct header *header, const struct cs_etm_event *recorded,
				 uint64_t spare_id)
{
	struct header_event *event = header__add(header, recorded->attr, recorded->attr_size,
						 recorded->ids, recorded->nr_ids);

	snprintf(event->name, sizeof(event->name), "%s",
		 *recorded->name ? recorded->name : "unknown");
	if (!event->nr_ids) {
		event->spare_id = spare_id;
		event->ids = &event->spare_id;
		event->nr_ids = 1;
	}
	cs_etm_itrace__extend_attr(&header->itrace, &event->attr);
	header->has_data_addresses |= !!(event->attr.sample_type & PERF_SAMPLE_ADDR);
	header->adds_identifiers |= !(event->attr.sample_type & PERF_SAMPLE_IDENTIFIER);
	event->attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
}

static void header__add_synthesized(struct header *header, const struct cs_etm_synth_event *made)
{
	struct header_event *event = header__add(header, made->attr, made->attr_size, &made->id, 1);
	const char *modifier = event->attr.exclude_user ? ":k" : "";

	snprintf(event->name, sizeof(event->name), "%s%s", made->name,
		 event->attr.exclude_kernel ? ":u" : modifier);
}

static uint64_t highest_id(const struct cs_etm_recording *recording, size_t *nr_events)
{
	const struct cs_etm_event *event;
	uint64_t highest = 0;

	for (*nr_events = 0; (event = cs_etm_recording__event(recording, *nr_events)); ++*nr_events)
		for (size_t i = 0; i < event->nr_ids; i++)
			highest = max_u64(highest, event->ids[i]);
	return highest;
}

int header__init(struct header *header, struct cs_etm_recording *recording,
		 const struct cs_etm_session_opts *opts)
{
	const struct cs_etm_event *trace = find_trace_event(recording);
	size_t nr_recorded, nr_synthesized = 0;
	uint64_t spare_id = highest_id(recording, &nr_recorded) + ID_GAP;
	struct cs_etm_events_opts events_opts = {
		.size = sizeof(events_opts),
		.trace_attr = trace ? trace->attr : NULL,
		.trace_attr_size = trace ? trace->attr_size : 0,
		.first_id = spare_id + nr_recorded,
		.session = opts,
		/* Readers would otherwise put timed samples after all the untimed mappings. */
		.timed = opts->timestamps_as_time,
	};
	int error;

	header->recording = recording;
	error = cs_etm_events__new(&events_opts, &header->synthesized);
	if (error)
		return error;
	while (cs_etm_events__event(header->synthesized, nr_synthesized))
		nr_synthesized++;
	header->events = calloc(nr_recorded + nr_synthesized + 1, sizeof(*header->events));
	if (!header->events)
		return -ENOMEM;
	for (size_t i = 0; i < nr_recorded; i++)
		header__add_recorded(header, cs_etm_recording__event(recording, i), spare_id + i);
	for (size_t i = 0; i < nr_synthesized; i++)
		header__add_synthesized(header, cs_etm_events__event(header->synthesized, i));
	return 0;
}

void header__exit(struct header *header)
{
	cs_etm_events__delete(header->synthesized);
	free(header->events);
	*header = (struct header){};
}

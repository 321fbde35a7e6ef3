// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/inject/separator.h"

#include "cs-etm-tool/inject/sideband.h"

#define MIN_MAPPING_WORDS 6

int separator__note_record(struct separator *separator, const struct cs_etm_record *record)
{
	struct map_entry *entry;
	uint32_t pid;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    record->size < MIN_MAPPING_WORDS * sizeof(uint64_t))
		return 0;
	pid = load_le32((const struct perf_event_header *)record->bytes + 1);
	if (pid == UINT32_MAX || map__find(&separator->finished, pid, 0))
		return 0;
	entry = map__insert(&separator->mappings, pid, 0);
	if (!entry)
		return -ENOMEM;
	separator->latest_pid = pid;
	free(entry->pointer);
	entry->pointer = malloc(record->size);
	if (!entry->pointer)
		return -ENOMEM;
	memcpy(entry->pointer, record->bytes, record->size);
	return 0;
}

/* Readers sort by time, so the copy needs the sample's. */
static void postpone(struct perf_event_header *record, const struct cs_etm_event *event,
		     uint64_t time)
{
	const uint64_t after =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	const struct perf_event_attr *attr = event ? event->attr : NULL;
	uint64_t *field = (uint64_t *)record + record->size / sizeof(*field) - 1;

	if (!attr || !attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME))
		return;
	field -= __builtin_popcountll(attr->sample_type & after);
	*field = max_u64(*field, time);
}

int separator__note_sample(struct separator *separator, const struct cs_etm_sample *sample,
			   const struct header *header, struct writer *writer)
{
	uint32_t pid = sample->pid;
	struct perf_event_header *mapping;
	struct map_entry *entry;

	separator->needed |= !sample->nr_branches;
	if (!sample->nr_branches || map__find(&separator->finished, pid, 0))
		return 0;
	entry = map__find(&separator->mappings, pid, 0);
	/* A forked child has none of its own, but the whole file's first stack can do with any. */
	if (!entry && !separator->finished.nr)
		entry = map__find(&separator->mappings, separator->latest_pid, 0);
	mapping = entry ? entry->pointer : NULL;
	if (mapping && separator->needed) {
		struct cs_etm_record record = { mapping, mapping->type, mapping->size,
						.aux_fd = -1 };

		postpone(mapping, cs_etm_recording__event_of(header->recording, mapping),
			 sample->time);
		sideband__copy(&record, false, header, writer);
	}
	return map__insert(&separator->finished, pid, 0) ? 0 : -ENOMEM;
}

void separator__free(struct separator *separator)
{
	for (size_t i = 0; i < separator->mappings.room; i++)
		free(separator->mappings.entries[i].pointer);
	map__free(&separator->mappings);
	map__free(&separator->finished);
}

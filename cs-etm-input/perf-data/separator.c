// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/perf-data/separator.h"

#define MIN_MAPPING_WORDS 6

struct mapping_copy {
	size_t time_offset; /* 0 if it has no time */
	uint64_t words[];
};

static bool can_repeat(const void *record)
{
	size_t size = perf_record_size(record);
	uint32_t type = load_le32(record);

	/* perf inject --jit would take in a jitdump file again. */
	return (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) &&
	       size >= MIN_MAPPING_WORDS * sizeof(uint64_t) && !is_data_mapping(record) &&
	       !memmem(record, size, ".dump", sizeof(".dump"));
}

int separator__note_record(struct separator *separator, const void *record,
			   const struct perf_event_attr *attr)
{
	struct mapping_copy *copy;
	struct map_entry *entry;
	uint32_t pid;

	if (!can_repeat(record))
		return 0;
	pid = load_le32((const struct perf_event_header *)record + 1);
	if (pid == UINT32_MAX || map__find(&separator->finished, pid, 0))
		return 0;
	entry = map__insert(&separator->mappings, pid, 0);
	if (!entry)
		return -ENOMEM;
	separator->latest_pid = pid;
	free(entry->pointer);
	entry->pointer = copy = malloc(sizeof(*copy) + perf_record_size(record));
	if (!copy)
		return -ENOMEM;
	copy->time_offset = attr ? record_field_offset(attr, record, PERF_SAMPLE_TIME) : 0;
	memcpy(copy->words, record, perf_record_size(record));
	return 0;
}

/* Readers sort by time, so the copy needs the sample's. */
static const void *postpone(struct mapping_copy *copy, uint64_t time)
{
	uint8_t *field = (uint8_t *)copy->words + copy->time_offset;

	if (copy->time_offset && load_le64(field) < time)
		memcpy(field, &time, sizeof(time));
	return copy->words;
}

int separator__note_sample(struct separator *separator, const struct cs_etm_sample *sample,
			   const void **record)
{
	uint32_t pid = sample->pid;
	struct map_entry *entry;

	*record = NULL;
	/* Text that has this sample has its process's first stack before it. */
	if (map__find(&separator->finished, pid, 0))
		return 0;
	separator->needed |= !sample->nr_branches;
	if (!sample->nr_branches)
		return 0;
	entry = map__find(&separator->mappings, pid, 0);
	/* A forked child has none of its own, but the whole file's first stack can do with any. */
	if (!entry && !separator->finished.nr)
		entry = map__find(&separator->mappings, separator->latest_pid, 0);
	if (entry && entry->pointer && separator->needed)
		*record = postpone(entry->pointer, sample->time);
	return map__insert(&separator->finished, pid, 0) ? 0 : -ENOMEM;
}

void separator__free(struct separator *separator)
{
	map_for_each(entry, &separator->mappings)
		free(entry->pointer);
	map__free(&separator->mappings);
	map__free(&separator->finished);
}

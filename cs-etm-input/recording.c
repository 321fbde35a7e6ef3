// SPDX-License-Identifier: GPL-2.0
/* Keeps what the readers find, and answers questions about it. */
#include "cs-etm-input/recording.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cs-etm-base/perf-sample.h"

#define MAX_WARNINGS 32
#define MAX_EVENTS 4096
#define MAX_SAMPLE_IDS (1 << 21)

int recording__fail(struct cs_etm_recording *recording, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(recording->error, sizeof(recording->error), format, arguments);
	va_end(arguments);
	return error;
}

int recording__explain(struct cs_etm_recording *recording, int error)
{
	if (error && !recording->error[0])
		recording__fail(recording, error, "%s", strerror(-error));
	return error;
}

const char *cs_etm_recording__error(const struct cs_etm_recording *recording)
{
	return recording ? recording->error : "out of memory";
}

void recording__warn(struct cs_etm_recording *recording, bool damage, const char *format, ...)
{
	char text[sizeof(recording->error)], *copy;
	va_list arguments;

	recording->damaged |= damage;
	if (recording->warnings.nr == MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	array_for_each(warning, &recording->warnings)
		if (!strcmp(*warning, text))
			return;
	copy = strdup(recording->warnings.nr < MAX_WARNINGS - 1 ? text : "and there is more");
	if (copy && array__push(&recording->warnings, copy))
		free(copy);
}

const char *cs_etm_recording__warning(const struct cs_etm_recording *recording, size_t index)
{
	return index < recording->warnings.nr ? recording->warnings.items[index] : NULL;
}

bool cs_etm_recording__damaged(const struct cs_etm_recording *recording)
{
	return recording->damaged;
}

enum cs_etm_format cs_etm_recording__format(const struct cs_etm_recording *recording)
{
	return recording->format;
}

/* An event and all that it points to, in one allocation. */
struct stored_event {
	struct cs_etm_event event;
	char name[256];
	uint64_t attr[CS_ETM_MAX_ATTR_SIZE / sizeof(uint64_t)];
	uint64_t ids[];
};

int recording__check_event(struct cs_etm_recording *recording, size_t attr_size, size_t nr_ids)
{
	if (attr_size < PERF_ATTR_SIZE_VER0 || attr_size > CS_ETM_MAX_ATTR_SIZE)
		return recording__fail(recording, -EINVAL,
				       "an event's attributes take %zu bytes; %d to %d can be read",
				       attr_size, PERF_ATTR_SIZE_VER0, CS_ETM_MAX_ATTR_SIZE);
	if (recording->events.nr == MAX_EVENTS)
		return recording__fail(recording, -E2BIG, "it has over %d events, the limit",
				       MAX_EVENTS);
	if (recording->nr_ids + nr_ids > MAX_SAMPLE_IDS)
		return recording__fail(recording, -E2BIG, "it has over %d sample IDs, the limit",
				       MAX_SAMPLE_IDS);
	return 0;
}

int recording__add_event(struct cs_etm_recording *recording, const void *attr, size_t attr_size,
			 const uint64_t *ids, size_t nr_ids)
{
	int error = recording__check_event(recording, attr_size, nr_ids);
	struct stored_event *stored;

	if (error)
		return error;
	stored = calloc(1, sizeof(*stored) + nr_ids * sizeof(*ids));
	if (!stored || array__push(&recording->events, &stored->event)) {
		free(stored);
		return -ENOMEM;
	}
	stored->event = (struct cs_etm_event){
		.index = recording->events.nr - 1,
		.name = stored->name,
		.attr = memcpy(stored->attr, attr, attr_size),
		.attr_size = attr_size,
		.ids = stored->ids,
		.nr_ids = nr_ids,
	};
	recording->nr_ids += nr_ids;
	for (size_t i = 0; i < nr_ids; i++) {
		struct map_entry *entry = map__insert(&recording->events_by_id, ids[i], 0);

		if (!entry)
			return -ENOMEM;
		entry->pointer = &stored->event;
		stored->ids[i] = ids[i];
	}
	return 0;
}

int recording__name_event(struct cs_etm_recording *recording, size_t index, const char *name)
{
	struct stored_event *stored;

	if (index >= recording->events.nr)
		return -EINVAL;
	stored = container_of(recording->events.items[index], struct stored_event, event);
	snprintf(stored->name, sizeof(stored->name), "%s", name);
	return 0;
}

const struct cs_etm_event *cs_etm_recording__event(const struct cs_etm_recording *recording,
						   size_t index)
{
	return index < recording->events.nr ? recording->events.items[index] : NULL;
}

const struct cs_etm_event *cs_etm_recording__event_of(const struct cs_etm_recording *recording,
						      const void *record)
{
	const struct cs_etm_event *first = cs_etm_recording__event(recording, 0);
	const struct map_entry *entry;
	size_t at;
	uint64_t id;

	if (!first || load_le32(record) >= PERF_RECORD_HEADER_ATTR)
		return NULL;
	if (recording->events.nr == 1)
		return first;
	at = record_id_offset(first->attr, record);
	if (!at)
		return NULL;
	/* The records that perf writes itself have ID 0, and the first event's layout. */
	id = load_le64((const uint8_t *)record + at);
	entry = map__find(&recording->events_by_id, id, 0);
	if (entry)
		return entry->pointer;
	return id ? NULL : first;
}

static bool are_rivals(const struct recorded_build_id *a, const struct recorded_build_id *b)
{
	return memcmp(a->id, b->id, sizeof(a->id)) != 0;
}

int recording__add_build_id(struct cs_etm_recording *recording, const char *path, const uint8_t *id,
			    size_t id_size)
{
	struct key_entry *latest = key_map__insert_string(&recording->build_id_by_path, path);
	struct recorded_build_id entry = { .size = min_u64(id_size, sizeof(entry.id)) };

	memcpy(entry.id, id, entry.size);
	entry.path = strdup(path);
	if (!latest || !entry.path || array__push(&recording->build_ids, entry)) {
		free(entry.path);
		return -ENOMEM;
	}
	if (latest->value && are_rivals(&recording->build_ids.items[latest->value - 1], &entry))
		recording__warn(recording, false,
				"it has several builds of %s; the last is taken for all", path);
	latest->value = recording->build_ids.nr;
	return 0;
}

int recording__add_aux(struct cs_etm_recording *recording, const void *record, int fd,
		       uint64_t offset, uint64_t size)
{
	struct cs_etm_record added = { .aux_fd = fd, .aux_offset = offset, .aux_size = size };
	struct perf_event_header header;
	void *copy;

	memcpy(&header, record, sizeof(header));
	if (header.size < sizeof(header))
		return -EINVAL;
	if (array__reserve(&recording->added_records, 1))
		return -ENOMEM;
	copy = malloc(header.size);
	if (!copy)
		return -ENOMEM;
	added.bytes = memcpy(copy, record, header.size);
	added.type = header.type;
	added.size = header.size;
	recording->added_records.items[recording->added_records.nr++] = added;
	return 0;
}

int recording__add_record(struct cs_etm_recording *recording, const void *record)
{
	return recording__add_aux(recording, record, -1, 0, 0);
}

uint8_t *recording__new_feature(struct cs_etm_recording *recording, unsigned int feature,
				size_t size)
{
	uint8_t *bytes = calloc(1, size + 1);

	if (bytes) {
		free(recording->features[feature].bytes);
		recording->features[feature] = (struct feature){ .bytes = bytes, .size = size };
	}
	return bytes;
}

int recording__set_feature(struct cs_etm_recording *recording, unsigned int feature,
			   const void *bytes, size_t size)
{
	uint8_t *copy;

	if (feature >= CS_ETM_MAX_FEATURES)
		return -EINVAL;
	if (!bytes) {
		free(recording->features[feature].bytes);
		recording->features[feature] = (struct feature){};
		return 0;
	}
	copy = recording__new_feature(recording, feature, size);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, bytes, size);
	return 0;
}

int recording__set_text(struct cs_etm_recording *recording, enum cs_etm_text feature,
			const char *text)
{
	size_t size = strlen(text) + 1;
	uint32_t padded = align_to_8(size);
	uint8_t *bytes = recording__new_feature(recording, feature, sizeof(padded) + padded);

	if (!bytes)
		return -ENOMEM;
	memcpy(mempcpy(bytes, &padded, sizeof(padded)), text, size);
	return 0;
}

const void *cs_etm_recording__feature(const struct cs_etm_recording *recording,
				      unsigned int feature, size_t *size)
{
	*size = 0;
	if (feature >= CS_ETM_MAX_FEATURES)
		return NULL;
	*size = recording->features[feature].size;
	return recording->features[feature].bytes;
}

const char *cs_etm_recording__text(const struct cs_etm_recording *recording, enum cs_etm_text text)
{
	size_t size;
	const char *bytes = cs_etm_recording__feature(recording, text, &size);

	return size > sizeof(uint32_t) && bytes[sizeof(uint32_t)] ? bytes + sizeof(uint32_t) : NULL;
}

int recording__keep_fd(struct cs_etm_recording *recording, int fd)
{
	int error = array__push(&recording->fds, fd);

	if (error)
		close(fd);
	return error;
}

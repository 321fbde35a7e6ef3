// SPDX-License-Identifier: GPL-2.0
/* Lays out an injected file's events and features, for a file or for a pipe. */
#include "cs-etm-tool/inject/header.h"

/* perf 6.1 passes over later features in a file, but stops at one in a pipe. */
#define PIPE_FEATURES 32
#define FILE_FEATURES 64 /* simpleperf's own come after these */

#define WORD sizeof(uint64_t)

static bool header__has_stacks(const struct header *header)
{
	for (size_t i = 0; i < header->nr_events; i++)
		if (header->events[i].attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			return true;
	return false;
}

/* The bytes of a feature that goes over as it is; NULL if it does not. */
static const void *header__kept_feature(const struct header *header, unsigned int feature,
					size_t *size)
{
	*size = 0;
	switch (feature) {
	case PERF_FEATURE_BRANCH_STACK:
		return header__has_stacks(header) ? "" : NULL;
	case 0:
	case PERF_FEATURE_EVENT_DESC:
	case PERF_FEATURE_AUXTRACE:
	case PERF_FEATURE_SAMPLE_TIME:
	case PERF_FEATURE_DIR_FORMAT:
	case PERF_FEATURE_COMPRESSED:
		return NULL;
	default:
		return cs_etm_recording__feature(header->recording, feature, size);
	}
}

static void put_event_records(const struct header_event *event, struct writer *writer)
{
	size_t size = WORD + sizeof(event->bytes) + event->nr_ids * WORD;
	size_t name_size = align_to_8(strlen(event->name) + 1);

	if (size > PERF_MAX_RECORD_SIZE)
		output__fail(writer->output, -EMSGSIZE);
	writer__put_u64(writer, perf_record_header(PERF_RECORD_HEADER_ATTR, 0, size));
	writer__put(writer, event->bytes, sizeof(event->bytes));
	writer__put(writer, event->ids, event->nr_ids * WORD);

	writer__put_u64(writer,
			perf_record_header(PERF_RECORD_EVENT_UPDATE, 0, 3 * WORD + name_size));
	writer__put_u64(writer, PERF_EVENT_UPDATE_NAME);
	writer__put_u64(writer, event->ids[0]);
	writer__put_padded(writer, event->name, strlen(event->name), name_size);
}

/* The recording has checked that the entries fill the section. */
static void put_build_id_records(const uint8_t *entries, size_t size, struct writer *writer)
{
	struct perf_event_header entry;

	for (size_t at = 0; size - at >= sizeof(entry); at += entry.size) {
		size_t padded;

		memcpy(&entry, entries + at, sizeof(entry));
		padded = align_to_8(entry.size);
		if (entry.size < sizeof(entry) || entry.size > size - at ||
		    padded > PERF_MAX_RECORD_SIZE)
			return;
		writer__put_u64(writer, perf_record_header(PERF_RECORD_HEADER_BUILD_ID, entry.misc,
							   padded));
		writer__put_padded(writer, entries + at + WORD, entry.size - WORD, padded - WORD);
	}
}

static void put_feature_record(unsigned int feature, const void *bytes, size_t size,
			       struct writer *writer)
{
	size_t padded = align_to_8(size);

	/* perf would read the padding as the start of this section's optional end. */
	if (feature == PERF_FEATURE_CPU_TOPOLOGY && padded != size)
		return;
	if (feature == PERF_FEATURE_BUILD_ID) {
		put_build_id_records(bytes, size, writer);
	} else if (feature == PERF_FEATURE_TRACING_DATA) {
		writer__put_u64(writer,
				perf_record_header(PERF_RECORD_HEADER_TRACING_DATA, 0, 2 * WORD));
		writer__put_u64(writer, padded);
		writer__put_padded(writer, bytes, size, padded);
	} else if (2 * WORD + padded <= PERF_MAX_RECORD_SIZE) {
		writer__put_u64(writer, perf_record_header(PERF_RECORD_HEADER_FEATURE, 0,
							   2 * WORD + padded));
		writer__put_u64(writer, feature);
		writer__put_padded(writer, bytes, size, padded);
	}
}

static void header__begin_pipe(const struct header *header, struct writer *writer)
{
	writer__put(writer, PERF_MAGIC, PERF_MAGIC_SIZE);
	writer__put_u64(writer, PERF_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < header->nr_events; i++)
		put_event_records(&header->events[i], writer);
	for (unsigned int feature = 0; feature < PIPE_FEATURES; feature++) {
		size_t size;
		const void *bytes = header__kept_feature(header, feature, &size);

		if (bytes)
			put_feature_record(feature, bytes, size, writer);
	}
}

static void header__begin_file(struct header *header, struct writer *writer)
{
	struct perf_file_header *file = &header->file;
	struct perf_section ids = { .offset = sizeof(*file) };

	memcpy(file->magic, PERF_MAGIC, PERF_MAGIC_SIZE);
	file->size = sizeof(*file);
	file->attr_size = sizeof(header->events->bytes) + sizeof(ids);
	writer__put(writer, file, sizeof(*file));
	for (size_t i = 0; i < header->nr_events; i++)
		writer__put(writer, header->events[i].ids, header->events[i].nr_ids * WORD);

	file->attrs.offset = writer__offset(writer);
	file->attrs.size = header->nr_events * file->attr_size;
	for (size_t i = 0; i < header->nr_events; i++) {
		ids.size = header->events[i].nr_ids * WORD;
		writer__put(writer, header->events[i].bytes, sizeof(header->events[i].bytes));
		writer__put(writer, &ids, sizeof(ids));
		ids.offset += ids.size;
	}
	file->data.offset = writer__offset(writer);
}

void header__begin(struct header *header, struct writer *writer)
{
	header->piped = !writer->output->final_path;
	if (header->piped)
		header__begin_pipe(header, writer);
	else
		header__begin_file(header, writer);
}

static void header__put_event_desc(const struct header *header, struct writer *writer)
{
	writer__put_u32(writer, header->nr_events);
	writer__put_u32(writer, sizeof(header->events->bytes));
	for (size_t i = 0; i < header->nr_events; i++) {
		const struct header_event *event = &header->events[i];
		size_t name_size = align_to_8(strlen(event->name) + 1);

		writer__put(writer, event->bytes, sizeof(event->bytes));
		writer__put_u32(writer, event->nr_ids);
		writer__put_u32(writer, name_size);
		writer__put_padded(writer, event->name, strlen(event->name), name_size);
		writer__put(writer, event->ids, event->nr_ids * WORD);
	}
}

static void header__end_file(struct header *header, struct writer *writer)
{
	struct perf_section table[FILE_FEATURES] = {}, *section = table;
	uint64_t table_offset = writer__offset(writer), features = BIT(PERF_FEATURE_EVENT_DESC);
	size_t size, table_size;

	for (unsigned int feature = 0; feature < FILE_FEATURES; feature++)
		if (header__kept_feature(header, feature, &size))
			features |= BIT(feature);
	table_size = __builtin_popcountll(features) * sizeof(*table);
	writer__put(writer, table, table_size);

	for (uint64_t left = features; left; left &= left - 1, section++) {
		const void *bytes = header__kept_feature(header, __builtin_ctzll(left), &size);

		section->offset = writer__offset(writer);
		if (bytes)
			writer__put(writer, bytes, size);
		else
			header__put_event_desc(header, writer);
		section->size = writer__offset(writer) - section->offset;
	}
	header->file.data.size = table_offset - header->file.data.offset;
	header->file.features[0] = features;
	writer__patch(writer, table_offset, table, table_size);
	writer__patch(writer, 0, &header->file, sizeof(header->file));
}

void header__end(struct header *header, struct writer *writer)
{
	if (!header->piped)
		header__end_file(header, writer);
	writer__flush(writer);
}

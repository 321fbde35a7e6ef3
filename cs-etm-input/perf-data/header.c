// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/perf-data/header.h"

#include <inttypes.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/perf-data/spool.h"
#include "cs-etm-input/perf-data/walker.h"

#if __BYTE_ORDER != __LITTLE_ENDIAN
#error "perf.data is read and written as the host's own words, which must be little-endian"
#endif

#define MAX_FEATURE_BYTES (256 << 20)

static bool in_file(const struct cs_etm_recording *recording, struct perf_section section)
{
	return section.offset <= recording->file.end &&
	       section.size <= recording->file.end - section.offset;
}

static int bad_header(struct cs_etm_recording *recording, const char *part)
{
	return recording__fail(recording, -EINVAL, "it is cut short or damaged in its %s", part);
}

static int read_event(struct cs_etm_recording *recording, uint64_t offset, size_t attr_size)
{
	uint8_t entry[CS_ETM_MAX_ATTR_SIZE + sizeof(struct perf_section)];
	struct perf_section section;
	uint64_t *ids;
	int error = spool__read(recording, recording->file.fd, entry, attr_size + sizeof(section),
				offset);

	if (error)
		return error;
	memcpy(&section, entry + attr_size, sizeof(section));
	if (!in_file(recording, section))
		return bad_header(recording, "list of sample IDs");
	error = recording__check_event(recording, attr_size, section.size / sizeof(*ids));
	if (error)
		return error;
	ids = malloc(section.size + 1);
	if (!ids)
		return -ENOMEM;
	error = spool__read(recording, recording->file.fd, ids, section.size, section.offset) ?:
			recording__add_event(recording, entry, attr_size, ids,
					     section.size / sizeof(*ids));
	free(ids);
	return error;
}

static int read_events(struct cs_etm_recording *recording, const struct perf_file_header *header)
{
	uint64_t attr_size = header->attr_size - sizeof(struct perf_section);
	int error;

	if (header->attr_size < sizeof(struct perf_section) ||
	    header->attr_size > header->attrs.size || !in_file(recording, header->attrs))
		return bad_header(recording, "list of events");
	error = recording__check_event(recording, attr_size, 0);
	for (uint64_t i = 0; !error && i < header->attrs.size / header->attr_size; i++)
		error = read_event(recording, header->attrs.offset + i * header->attr_size,
				   attr_size);
	return error;
}

static int read_feature(struct cs_etm_recording *recording, unsigned int feature,
			struct perf_section section)
{
	uint8_t *bytes = recording__new_feature(recording, feature, section.size);

	if (!bytes)
		return -ENOMEM;
	recording->features[feature].offset = section.offset;
	return spool__read(recording, recording->file.fd, bytes, section.size, section.offset);
}

static int read_features(struct cs_etm_recording *recording, const struct perf_file_header *header)
{
	struct perf_section table[CS_ETM_MAX_FEATURES];
	uint64_t after_data = recording->file.end - recording->records.bytes.end;
	uint64_t total = 0;
	size_t listed = min_u64(ARRAY_SIZE(table), after_data / sizeof(*table)), nr = 0;
	int error = spool__read(recording, recording->file.fd, table, listed * sizeof(*table),
				recording->records.bytes.end);

	for (unsigned int feature = 0; !error && feature < CS_ETM_MAX_FEATURES; feature++) {
		if (!(header->features[feature / 64] & BIT(feature % 64)))
			continue;
		if (nr >= listed || !in_file(recording, table[nr]) ||
		    table[nr].size > after_data - total) {
			recording__warn(
				recording, true,
				"the sections after its records are cut short or damaged, so build IDs may go unchecked");
		} else if (table[nr].size > MAX_FEATURE_BYTES - total) {
			recording__warn(
				recording, true,
				"the sections after its records pass the limit of %d MiB; section %u was left out",
				MAX_FEATURE_BYTES >> 20, feature);
		} else {
			total += table[nr].size;
			error = read_feature(recording, feature, table[nr]);
		}
		nr++;
	}
	return error;
}

static int find_data(struct cs_etm_recording *recording, const struct perf_file_header *header)
{
	if (header->data.offset < sizeof(*header) || header->data.offset > recording->file.end)
		return bad_header(recording, "header");
	recording->records.bytes = recording->file;
	recording->records.bytes.start = header->data.offset;

	if (!header->data.size) {
		recording->records.ending = RECORDS_CUT;
		recording__warn(
			recording, true,
			"`perf record` did not finish it; reading what it holds, without the build IDs at its end");
	} else if (!in_file(recording, header->data)) {
		recording->records.ending = RECORDS_CUT;
		recording__warn(
			recording, true,
			"it is cut short, with %" PRIu64 " of its %" PRIu64
			" bytes of records; reading those, without the build IDs at its end",
			recording->file.end - header->data.offset, header->data.size);
	} else {
		recording->records.bytes.end = header->data.offset + header->data.size;
		return read_features(recording, header);
	}
	return 0;
}

struct pipe_header {
	struct cs_etm_recording *recording;
	ARRAY(uint8_t) build_ids;
};

static int take_attr(struct cs_etm_recording *recording, const uint8_t *body, size_t size)
{
	size_t attr_size = 0;

	if (size >= PERF_ATTR_SIZE_VER0)
		attr_size = load_le32(body + offsetof(struct perf_event_attr, size));
	if (!attr_size || attr_size > size || attr_size % sizeof(uint64_t))
		return bad_header(recording, "list of events");
	return recording__add_event(recording, body, attr_size, (const void *)(body + attr_size),
				    (size - attr_size) / sizeof(uint64_t));
}

static void take_event_name(struct cs_etm_recording *recording, const uint8_t *body, size_t size)
{
	const size_t name_at = 2 * sizeof(uint64_t); /* after the kind of update, and an ID */
	const struct map_entry *entry;

	if (size <= name_at || load_le64(body) != PERF_EVENT_UPDATE_NAME ||
	    !memchr(body + name_at, 0, size - name_at))
		return;
	entry = map__find(&recording->events_by_id, load_le64(body + sizeof(uint64_t)), 0);
	if (entry)
		recording__name_event(recording, ((struct cs_etm_event *)entry->pointer)->index,
				      (const char *)body + name_at);
}

static int take_header_record(void *context, const struct cs_etm_record *record)
{
	struct pipe_header *header = context;
	struct cs_etm_recording *recording = header->recording;
	const uint8_t *body = (const uint8_t *)record->bytes + sizeof(struct perf_event_header);
	size_t size = record->size - sizeof(struct perf_event_header);

	switch (record->type) {
	case PERF_RECORD_HEADER_ATTR:
		return take_attr(recording, body, size);
	case PERF_RECORD_EVENT_UPDATE:
		take_event_name(recording, body, size);
		break;
	case PERF_RECORD_HEADER_FEATURE:
		/* An empty one is perf's mark for the end of the features. */
		if (size <= sizeof(uint64_t) || load_le64(body) >= CS_ETM_MAX_FEATURES)
			return 0;
		return recording__set_feature(recording, load_le64(body), body + sizeof(uint64_t),
					      size - sizeof(uint64_t));
	case PERF_RECORD_HEADER_TRACING_DATA:
		if (!record->aux_size || record->aux_size > MAX_FEATURE_BYTES)
			return 0;
		if (record->aux_bytes)
			return recording__set_feature(recording, PERF_FEATURE_TRACING_DATA,
						      record->aux_bytes, record->aux_size);
		return read_feature(recording, PERF_FEATURE_TRACING_DATA,
				    (struct perf_section){ record->aux_offset, record->aux_size });
	case PERF_RECORD_HEADER_BUILD_ID:
		return array__append(&header->build_ids, record->bytes, record->size);
	default:
		break;
	}
	/* A live pipe cannot be asked for it again. */
	return recording->records.pipe ? recording__add_record(recording, record->bytes) : 0;
}

static int read_pipe_header(struct cs_etm_recording *recording, struct record_range records)
{
	struct pipe_header header = { .recording = recording };
	int error;

	recording->format = CS_ETM_FORMAT_PERF_PIPE;
	recording->records = records;
	recording->records.ending = RECORDS_END_UNSTATED;
	recording->records.bytes.start = PERF_PIPE_HEADER_SIZE;
	error = walk_records(recording, &recording->records, take_header_record, &header);
	if (!error && header.build_ids.nr)
		error = recording__set_feature(recording, PERF_FEATURE_BUILD_ID,
					       header.build_ids.items, header.build_ids.nr);
	array__free(&header.build_ids);
	return error;
}

static int check_magic(struct cs_etm_recording *recording, const char *magic)
{
	static const struct {
		const char *magic, *reason;
	} others[] = {
		{ "2ELIFREP", "it was recorded on a big-endian machine, which is not supported" },
		{ "PERFFILE", "it is in perf's first format, from before CoreSight trace" },
		{ "\x1f\x8b", "it is compressed with gzip; unpack it, or pipe zcat into `-i -`" },
		{ "\xfd"
		  "7zXZ",
		  "it is compressed with xz; unpack it, or pipe xzcat into `-i -`" },
		{ "\x28\xb5\x2f\xfd",
		  "it is compressed with zstd; unpack it, or pipe zstdcat into `-i -`" },
	};

	if (!recording->file.end)
		return recording__fail(recording, -EINVAL, "it is empty");
	if (!memcmp(magic, PERF_MAGIC, min_u64(recording->file.end, PERF_MAGIC_SIZE)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!memcmp(magic, others[i].magic, strlen(others[i].magic)))
			return recording__fail(recording, -ENOTSUP, "%s", others[i].reason);
	return recording__fail(
		recording, -EINVAL,
		"it is not a perf.data file or a snapshot directory. If it is a raw trace buffer, name its protocol and code: --protocol etm3|ptm|etm4|ete --image FILE[@ADDRESS]");
}

static int need_events(struct cs_etm_recording *recording)
{
	return recording->events.nr ? 0 : bad_header(recording, "list of events");
}

int perf_header__read(struct cs_etm_recording *recording)
{
	struct perf_file_header header = {};
	size_t size = min_u64(sizeof(header), recording->file.end);
	int error = spool__read(recording, recording->file.fd, &header, size, 0) ?:
			    check_magic(recording, header.magic);

	if (error)
		return error;
	if (size >= PERF_PIPE_HEADER_SIZE && header.size == PERF_PIPE_HEADER_SIZE)
		error = read_pipe_header(recording,
					 (struct record_range){ .bytes = recording->file });
	else if (size == sizeof(header) && header.size >= sizeof(header))
		error = read_events(recording, &header) ?: find_data(recording, &header);
	else
		error = bad_header(recording, "header");
	return error ?: need_events(recording);
}

int perf_header__read_live(struct cs_etm_recording *recording, uint64_t size)
{
	struct record_range header = { .bytes.end = size, .pipe = &recording->pipe };
	int error = read_pipe_header(recording, header);

	recording->records.bytes = (struct byte_range){ -1, size, UINT64_MAX };
	return error ?: need_events(recording);
}

static size_t build_id_size(const struct perf_build_id *entry)
{
	return entry->header.misc & PERF_BUILD_ID_HAS_SIZE ? entry->size :
							     unpadded_build_id_size(entry->id);
}

int perf_header__read_build_ids(struct cs_etm_recording *recording)
{
	struct feature *section = &recording->features[PERF_FEATURE_BUILD_ID];
	struct perf_build_id entry;
	size_t at = 0;
	int error = 0;

	for (; !error && section->size - at > sizeof(entry); at += entry.header.size) {
		const char *path = (const char *)section->bytes + at + sizeof(entry);

		memcpy(&entry, section->bytes + at, sizeof(entry));
		if (entry.header.size <= sizeof(entry) || entry.header.size > section->size - at ||
		    !memchr(path, 0, entry.header.size - sizeof(entry)))
			break;
		if (build_id_size(&entry))
			error = recording__add_build_id(recording, path, entry.id,
							build_id_size(&entry));
	}
	if (!error && at < section->size) {
		recording__warn(recording, true, "its list of build IDs is damaged");
		section->size = at;
	}
	return error;
}

/* The section: a count and an attr size; then per event its attr, a count, its name and its IDs. */
void perf_header__read_event_names(struct cs_etm_recording *recording)
{
	const struct feature *section = &recording->features[PERF_FEATURE_EVENT_DESC];
	const size_t two_counts = 2 * sizeof(uint32_t);
	uint64_t at = two_counts;

	if (section->size < at)
		return;
	for (size_t i = 0; i < min_u64(load_le32(section->bytes), recording->events.nr); i++) {
		at += load_le32(section->bytes + sizeof(uint32_t)) + (uint64_t)two_counts;
		if (at > section->size)
			return;
		if (!*recording->events.items[i]->name)
			recording__name_event(recording, i, (const char *)section->bytes + at);
		at += (uint64_t)load_le32(section->bytes + at - two_counts) * sizeof(uint64_t) +
		      load_le32(section->bytes + at - sizeof(uint32_t));
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Android's simpleperf writes perf.data with record types and feature sections of its own, an
 * AUXTRACE index that perf cannot read, and kernel mappings that mean something else to perf.
 */
#include <stdio.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/foreign/foreign.h"
#include "cs-etm-input/perf-data/header.h"
#include "cs-etm-input/perf-data/spool.h"
#include "cs-etm-input/perf-data/walker.h"
#include "cs-etm-input/perf-data/zstd-stream.h"

#define FIRST_OWN_RECORD 32768
#define FIRST_OWN_FEATURE 128
#define FEATURE_META_INFO 129
#define FEATURE_BRANCH_LIST 133
#define FEATURE_INIT_MAP 134

#define KERNEL_NAME "[kernel.kallsyms]"
#define READ_SIZE (128 << 10)
#define MAX_RATIO 1000 /* trace of a tight loop shrinks enormously */

struct mmap_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, size, offset;
	char name[];
};

struct translation {
	struct cs_etm_recording *recording;
	struct zstd_stream stream;
	struct byte_range spool; /* where compressed trace is unpacked; fd -1 until there is some */
	uint8_t packed[READ_SIZE];
	_Alignas(uint64_t) uint8_t copy[UINT16_MAX + 1];
};

bool simpleperf__detect(const struct cs_etm_recording *recording)
{
	return recording->features[FEATURE_META_INFO].bytes;
}

/* The section is a run of strings: a key, its value, and so on. */
static const char *meta_info(const struct cs_etm_recording *recording, const char *key)
{
	const struct feature *section = &recording->features[FEATURE_META_INFO];
	const char *at = (const char *)section->bytes, *end = at + section->size;

	while (at < end) {
		const char *value = at + strlen(at) + 1;

		if (value >= end)
			break;
		if (!strcmp(at, key))
			return value;
		at = value + strlen(value) + 1;
	}
	return NULL;
}

/* Each event has a line, "NAME,TYPE,CONFIG", in the order of the events. */
static void name_events(struct cs_etm_recording *recording)
{
	const char *line = meta_info(recording, "event_type_info");
	char name[128];

	for (size_t i = 0; line && i < recording->events.nr; i++) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(line, ",\n"), line);
		recording__name_event(recording, i, name);
		line = strchr(line, '\n');
		if (line)
			line++;
	}
}

static int translate_kernel_map(struct translation *translation, const struct cs_etm_record *record)
{
	struct mmap_record *map = memcpy(translation->copy, record->bytes, record->size);

	/* These cover all of memory: a catch-all for BPF, and a kernel whose address was hidden. */
	if (!map->address)
		return 0;
	/* perf keeps the address of the kernel's anchor symbol here. */
	if (record->size >= sizeof(*map) + strlen(KERNEL_NAME) &&
	    !strncmp(map->name, KERNEL_NAME, strlen(KERNEL_NAME)))
		map->offset = map->address;
	return recording__add_record(translation->recording, map);
}

static int spool_piece(void *context, const uint8_t *bytes, size_t size)
{
	struct translation *translation = context;

	return spool__append(translation->recording, &translation->spool, bytes, size);
}

/* `simpleperf record -z` compresses each buffer of trace on its own. */
static int unpack_trace(struct translation *translation, const struct cs_etm_record *record)
{
	struct cs_etm_recording *recording = translation->recording;
	uint64_t *words = memcpy(translation->copy, record->bytes, record->size);
	uint64_t start = translation->spool.end;
	int err = 0;

	if (translation->spool.fd < 0)
		err = spool__open(recording, &translation->spool);
	zstd_stream__restart(&translation->stream);
	for (uint64_t done = 0; !err && done < record->aux_size; done += READ_SIZE) {
		size_t size = min_u64(READ_SIZE, record->aux_size - done);

		err = spool__read(recording, record->aux_fd, translation->packed, size,
				  record->aux_offset + done);
		if (!err)
			err = zstd_stream__feed(&translation->stream, translation->packed, size,
						spool_piece, translation);
	}
	if (err)
		return err;
	if (translation->stream.damage)
		recording__warn(recording, true, "some of its compressed trace is damaged");
	words[1] = translation->spool.end - start;
	return recording__add_aux(recording, words, translation->spool.fd, start, words[1]);
}

static int translate_trace(struct translation *translation, const struct cs_etm_record *record)
{
	uint32_t magic = 0;
	int err = spool__read(translation->recording, record->aux_fd, &magic,
			      min_u64(sizeof(magic), record->aux_size), record->aux_offset);

	if (!err && magic == ZSTD_MAGICNUMBER)
		return unpack_trace(translation, record);
	return err   ?:
		       recording__add_aux(translation->recording, record->bytes, record->aux_fd,
					  record->aux_offset, record->aux_size);
}

static int translate_record(void *context, const struct cs_etm_record *record)
{
	const struct perf_event_header *header = record->bytes;
	struct translation *translation = context;

	if (record->type >= FIRST_OWN_RECORD)
		return 0;
	if (record->type == PERF_RECORD_AUXTRACE)
		return record->aux_fd < 0 ? 0 : translate_trace(translation, record);
	if (record->type == PERF_RECORD_MMAP && record->size >= sizeof(struct mmap_record) &&
	    (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return translate_kernel_map(translation, record);
	return recording__add_record(translation->recording, record->bytes);
}

/* With -a, the threads and mappings that were there at the start are kept in a feature section. */
static int translate_first_maps(struct translation *translation)
{
	struct cs_etm_recording *recording = translation->recording;
	const struct feature *section = &recording->features[FEATURE_INIT_MAP];
	struct record_range records = {
		.bytes = { recording->file.fd, section->offset, section->offset + section->size },
	};

	return walk_records(recording, &records, translate_record, translation);
}

static int translate_records(struct cs_etm_recording *recording)
{
	struct translation *translation = calloc(1, sizeof(*translation));
	/* It also stands for the records of a file that has none of perf's. */
	const uint64_t end = perf_record_header(PERF_RECORD_FINISHED_ROUND, 0, sizeof(end));
	int err;

	if (!translation)
		return -ENOMEM;
	translation->recording = recording;
	translation->spool.fd = -1;
	translation->stream = (struct zstd_stream){ recording, "buffers of trace", MAX_RATIO,
						    .packed_size = recording->file.end };
	err = translate_first_maps(translation);
	err = err ?: walk_data_records(recording, translate_record, translation);
	zstd_stream__exit(&translation->stream);
	free(translation);
	return err ?: recording__add_record(recording, &end);
}

int simpleperf__translate(struct cs_etm_recording *recording)
{
	const char *version = meta_info(recording, "simpleperf_version");
	int err = version ? recording__set_text(recording, CS_ETM_TEXT_PERF_VERSION, version) : 0;

	recording->format = CS_ETM_FORMAT_SIMPLEPERF;
	name_events(recording);
	recording->branch_list = recording->features[FEATURE_BRANCH_LIST];
	recording->features[FEATURE_BRANCH_LIST] = (struct feature){};
	err = err ?: perf_header__read_build_ids(recording);
	err = err ?: translate_records(recording);
	recording__set_feature(recording, PERF_FEATURE_AUXTRACE, NULL, 0);
	for (unsigned int feature = FIRST_OWN_FEATURE; feature < CS_ETM_MAX_FEATURES; feature++)
		recording__set_feature(recording, feature, NULL, 0);
	return err;
}

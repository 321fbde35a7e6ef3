// SPDX-License-Identifier: GPL-2.0
/* Writes a snapshot as a per-CPU recording: each source is a CPU, and each buffer a sink. */
#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/foreign/snapshot.h"
#include "cs-etm-input/images/blob.h"

#define PMU_TYPE 8 /* any number past the kernel's fixed ones */
#define SAMPLE_ID 1
#define NO_THREAD UINT32_MAX
#define AUXTRACE_CS_ETM 3
#define METADATA_VERSION 2
#define FEATURE_NR_CPUS 7
#define HW_ID_WITH_SINK BIT(56)
#define HW_ID_SINK_SHIFT 8

/* A record under construction. Words past its room are counted, and make it too big. */
struct record {
	size_t nr;
	uint64_t words[PERF_MAX_RECORD_SIZE / sizeof(uint64_t)];
};

static void record__put(struct record *record, uint64_t word)
{
	if (record->nr < ARRAY_SIZE(record->words))
		record->words[record->nr] = word;
	record->nr++;
}

static uint64_t pair(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

/* Adds a record of the kernel's: @body, then the sample ID of the event. */
static int add_event_record(struct snapshot *snapshot, uint32_t type, uint16_t misc, int32_t cpu,
			    const void *body, size_t size)
{
	const uint64_t sample_id[] = { pair(NO_THREAD, NO_THREAD), pair(cpu, 0), SAMPLE_ID };
	size_t padded = align_to_8(size), total = sizeof(uint64_t) + padded + sizeof(sample_id);
	uint64_t *words = calloc(1, total);
	int err;

	if (!words)
		return -ENOMEM;
	words[0] = perf_record_header(type, misc, total);
	memcpy(words + 1, body, size);
	memcpy(words + 1 + padded / sizeof(*words), sample_id, sizeof(sample_id));
	err = recording__add_record(snapshot->recording, words);
	free(words);
	return err;
}

static int snapshot__add_event(struct snapshot *snapshot)
{
	const struct perf_event_attr attr = {
		.type = PMU_TYPE,
		.size = PERF_ATTR_SIZE_VER7,
		.sample_period = 1,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
		.sample_id_all = 1,
	};
	const uint64_t id = SAMPLE_ID;
	const uint32_t cpus_present_and_online[] = { snapshot->nr_cpus, snapshot->nr_cpus };
	bool a64 = false;
	int err = recording__add_event(snapshot->recording, &attr, attr.size, &id, 1);

	array_for_each(source, &snapshot->sources)
		a64 |= !strncmp(source->protocol->registers[0], "TRC", strlen("TRC"));
	err = err   ?:
		      recording__set_feature(snapshot->recording, FEATURE_NR_CPUS,
					     cpus_present_and_online,
					     sizeof(cpus_present_and_online));
	err = err ?: recording__name_event(snapshot->recording, 0, "cs_etm//");
	return err   ?:
		       recording__set_text(snapshot->recording, CS_ETM_TEXT_ARCH,
					   a64 ? "aarch64" : "arm");
}

static int snapshot__add_metadata(struct snapshot *snapshot, struct record *record)
{
	record->nr = 1;
	record__put(record, AUXTRACE_CS_ETM);
	record__put(record, METADATA_VERSION);
	record__put(record, pair(snapshot->sources.nr, PMU_TYPE));
	record__put(record, false); /* perf's snapshot mode, which is another thing */
	array_for_each(source, &snapshot->sources) {
		record__put(record, source->protocol->magic);
		record__put(record, source->cpu);
		record__put(record, source->protocol->nr_registers);
		for (size_t i = 0; i < source->protocol->nr_registers; i++)
			record__put(record, source->registers[i]);
	}
	if (record->nr > ARRAY_SIZE(record->words))
		return recording__fail(
			snapshot->recording, -E2BIG,
			"its %zu trace sources are more than perf's metadata can hold",
			snapshot->sources.nr);
	record->words[0] =
		perf_record_header(PERF_RECORD_AUXTRACE_INFO, 0, record->nr * sizeof(uint64_t));
	return recording__add_record(snapshot->recording, record->words);
}

int snapshot__add_units(struct snapshot *snapshot)
{
	struct record *metadata = malloc(sizeof(*metadata));
	int err = metadata ? snapshot__add_event(snapshot) : -ENOMEM;

	err = err ?: snapshot__add_metadata(snapshot, metadata);
	free(metadata);
	array_for_each(source, &snapshot->sources) {
		uint64_t id = HW_ID_WITH_SINK | (source->buffer + 1ull) << HW_ID_SINK_SHIFT |
			      source->registers[TRACE_ID_REGISTER];

		err = err   ?:
			      add_event_record(snapshot, PERF_RECORD_AUX_OUTPUT_HW_ID, 0,
					       source->cpu, &id, sizeof(id));
	}
	return err;
}

int snapshot__add_mapping(struct snapshot *snapshot, uint64_t address, uint64_t size,
			  const char *name)
{
	struct {
		uint32_t pid, tid;
		uint64_t address, size, offset;
		char name[PATH_MAX];
	} body = { .pid = NO_THREAD, .address = address, .size = size };
	size_t name_size = strlen(name) + 1;

	if (name_size > sizeof(body.name))
		return -ENAMETOOLONG;
	memcpy(body.name, name, name_size);
	return add_event_record(snapshot, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0, &body,
				sizeof(body) - sizeof(body.name) + name_size);
}

/* Adds @file as the bytes of @buffer from @offset on, and advances that. */
static int snapshot__add_file(struct snapshot *snapshot, const struct snapshot_buffer *buffer,
			      const char *file, uint64_t *offset)
{
	struct cs_etm_recording *recording = snapshot->recording;
	char path[PATH_MAX];
	uint64_t size = 0;
	int fd = snapshot_path(snapshot->directory, file, path) ? open_regular_file(path, &size) :
								  -ENAMETOOLONG;
	const uint64_t record[] = {
		perf_record_header(PERF_RECORD_AUXTRACE, 0, sizeof(uint64_t[6])),
		size,
		*offset,
		0, /* reference */
		pair(buffer->cpu, NO_THREAD),
		pair(buffer->cpu, 0),
	};

	if (fd < 0)
		return recording__fail(recording, fd, "cannot read %s: %s", file, file_error(fd));
	*offset += size;
	return recording__keep_fd(recording, fd) ?:
						   recording__add_aux(recording, record, fd, 0, size);
}

/* A buffer may be split over several files. */
static int snapshot__add_buffer(struct snapshot *snapshot, const struct snapshot_buffer *buffer)
{
	char *files = strdup(ini__get(&snapshot->trace, buffer->section, "file")), *list = files;
	struct {
		uint64_t offset, size, flags;
	} aux = { .flags = buffer->raw ? PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : 0 };
	int err = files ? 0 : -ENOMEM;

	for (const char *file; !err && (file = ini_next_item(&list));)
		err = snapshot__add_file(snapshot, buffer, file, &aux.size);
	free(files);
	return err   ?:
		       add_event_record(snapshot, PERF_RECORD_AUX, 0, buffer->cpu, &aux,
					sizeof(aux));
}

int snapshot__add_trace(struct snapshot *snapshot)
{
	int err = 0;

	array_for_each(buffer, &snapshot->buffers)
		if (!err && buffer->cpu >= 0)
			err = snapshot__add_buffer(snapshot, buffer);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/perf-view.h"

#include <limits.h>
#include <stdio.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/capture/capture.h"

#define PMU_TYPE 8 /* any number past the kernel's fixed ones */
#define SAMPLE_ID 1
#define NO_THREAD UINT32_MAX
#define FEATURE_NR_CPUS 7

static int add_event(struct cs_etm_recording *recording)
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

	return recording__add_event(recording, &attr, attr.size, &id, 1) ?:
		       recording__name_event(recording, 0, "cs_etm//");
}

static int add_features(struct cs_etm_recording *recording)
{
	uint32_t cpus_present_and_online[2] = {};
	bool a64 = false;

	array_for_each(unit, &recording->capture->units) {
		if (unit->protocol == CS_ETM_PROTOCOL_OTHER)
			continue;
		cpus_present_and_online[0] = max_u64(cpus_present_and_online[0], unit->cpu + 1);
		a64 |= unit->protocol >= CS_ETM_PROTOCOL_ETM4 && unit->profile == CS_ETM_PROFILE_A;
	}
	cpus_present_and_online[1] = cpus_present_and_online[0];
	return recording__set_feature(recording, FEATURE_NR_CPUS, cpus_present_and_online, sizeof(cpus_present_and_online)) ?:
		       recording__set_text(recording, CS_ETM_TEXT_ARCH, a64 ? "aarch64" : "arm");
}

static int add_mapping(struct cs_etm_recording *recording, const struct region *region,
		       uint16_t mode)
{
	const uint64_t sample_id[] = { UINT64_MAX /* no thread */, 0, SAMPLE_ID };
	const struct memory_file *file = region->file;
	bool is_linux = region->kind == CS_ETM_BINARY_KERNEL;
	struct {
		uint64_t header;
		uint32_t pid, tid;
		uint64_t address, length, offset;
		char rest[PATH_MAX + sizeof(sample_id)];
	} record = { .pid = NO_THREAD,
		     .tid = NO_THREAD,
		     .address = region->address,
		     .length = region->length,
		     .offset = is_linux ? region->base : region->offset };
	/* perf 6.1 crashes if a module and a program have the same path, so one is spelled otherwise. */
	const char *prefix = mode == PERF_RECORD_MISC_USER ? "/." : "";
	size_t name_size =
		align_to_8(1 + snprintf(record.rest, PATH_MAX, "%s%s", prefix,
					is_linux ? "[kernel.kallsyms]_text" : file->path));
	int err = 0;

	if (name_size > PATH_MAX)
		return -ENAMETOOLONG;
	memcpy(record.rest + name_size, sample_id, sizeof(sample_id));
	record.header =
		perf_record_header(PERF_RECORD_MMAP, mode, sizeof(record) - PATH_MAX + name_size);
	if (file->build_id_size)
		err = recording__add_build_id(recording,
					      is_linux ? "[kernel.kallsyms]" : record.rest,
					      file->build_id, file->build_id_size);
	return err ?: recording__add_record(recording, &record);
}

int perf_view__add(struct cs_etm_recording *recording)
{
	int err = add_event(recording) ?: add_features(recording);

	/* The code may have run at any exception level, and perf keeps the kernel's apart. */
	array_for_each(region, &recording->capture->memory.regions) {
		err = err ?: add_mapping(recording, region, PERF_RECORD_MISC_KERNEL);
		if (region->kind == CS_ETM_BINARY_FILE)
			err = err ?: add_mapping(recording, region, PERF_RECORD_MISC_USER);
	}
	return err;
}

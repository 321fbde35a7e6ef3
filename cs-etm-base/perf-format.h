/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of perf.data that are perf's own, and so are not in the kernel's headers. */
#ifndef CS_ETM_BASE_PERF_FORMAT_H
#define CS_ETM_BASE_PERF_FORMAT_H

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "cs-etm-base/base.h"

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_SIZE 8
#define PERF_PIPE_HEADER_SIZE 16 /* the magic, and this number */
#define PERF_MAX_RECORD_SIZE 0xfff8

enum perf_user_record {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_EVENT_TYPE = 65,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_ID_INDEX = 69,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_AUXTRACE_ERROR = 72,
	PERF_RECORD_EVENT_UPDATE = 78,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_FINISHED_INIT = 82,
	PERF_RECORD_COMPRESSED2 = 83,
};

#define PERF_EVENT_UPDATE_NAME 2

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_CPU_TOPOLOGY = 13,
	PERF_FEATURE_BRANCH_STACK = 15,
	PERF_FEATURE_AUXTRACE = 18,
	PERF_FEATURE_SAMPLE_TIME = 21,
	PERF_FEATURE_DIR_FORMAT = 24,
	PERF_FEATURE_COMPRESSED = 27,
};

struct perf_section {
	uint64_t offset, size;
};

struct perf_file_header {
	char magic[PERF_MAGIC_SIZE];
	uint64_t size;
	uint64_t attr_size; /* of an entry in @attrs: an attr, then the section of its IDs */
	struct perf_section attrs, data, event_types;
	uint64_t features[4]; /* a bitmap; their sections are listed right after @data */
};

/* An entry of the BUILD_ID feature, or a PERF_RECORD_HEADER_BUILD_ID. */
struct perf_build_id {
	struct perf_event_header header;
	int32_t pid;
	uint8_t id[20];
	uint8_t size; /* if misc has PERF_BUILD_ID_HAS_SIZE */
	uint8_t reserved[3];
	char path[];
};

#define PERF_BUILD_ID_HAS_SIZE (1 << 15)

/* simpleperf, and perf before 5.11, pad a build ID to 20 bytes with zeros. */
static inline size_t unpadded_build_id_size(const uint8_t id[20])
{
	size_t size = 20;

	while (size && !load_le32(id + size - sizeof(uint32_t)))
		size -= sizeof(uint32_t);
	return size;
}

/* The format in an AUX record's flags. Frames are 0. */
#define AUX_FORMAT_MASK 0xff00
#define AUX_FORMAT_RAW 0x0100

/* The bits in an attr by which events pause and resume trace. Headers before Linux 6.13 lack them. */
#define AUX_ACTION_OFFSET 116
#define AUX_ACTION_START_PAUSED BIT(0)
#define AUX_ACTION_PAUSE BIT(1)
#define AUX_ACTION_RESUME BIT(2)

static inline uint32_t attr__aux_action(const struct perf_event_attr *attr)
{
	return load_le32((const uint8_t *)attr + AUX_ACTION_OFFSET);
}

static inline size_t align_to_8(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

/* The first word of a record. */
static inline uint64_t perf_record_header(uint32_t type, uint16_t misc, size_t size)
{
	return type | (uint64_t)misc << 32 | (uint64_t)size << 48;
}

/* The bytes that follow @record and belong to it. */
static inline uint64_t record_payload_size(const void *record)
{
	const uint8_t *body = (const uint8_t *)record + sizeof(struct perf_event_header);
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	if (header.type == PERF_RECORD_AUXTRACE && header.size >= sizeof(header) + sizeof(uint64_t))
		return load_le64(body);
	if (header.type == PERF_RECORD_HEADER_TRACING_DATA &&
	    header.size >= sizeof(header) + sizeof(uint32_t))
		return align_to_8(load_le32(body));
	return 0;
}

/* Whether @record maps memory that is not executable. */
static inline bool is_data_mapping(const void *record)
{
	const size_t protection_at = 64;
	struct perf_event_header header;
	uint32_t protection = 0; /* perf leaves it so in the records that it makes up itself */

	memcpy(&header, record, sizeof(header));
	if (header.type == PERF_RECORD_MMAP2 && header.size >= protection_at + sizeof(protection))
		protection = load_le32((const uint8_t *)record + protection_at);
	if (header.type != PERF_RECORD_MMAP && header.type != PERF_RECORD_MMAP2)
		return false;
	return (header.misc & PERF_RECORD_MISC_MMAP_DATA) ||
	       (protection && !(protection & PROT_EXEC));
}

/* What comes before the addresses of one mode in a call chain. */
static inline uint64_t context_mark(uint8_t cpumode)
{
	switch (cpumode) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return PERF_CONTEXT_GUEST_USER;
	default:
		return PERF_CONTEXT_USER;
	}
}

#endif

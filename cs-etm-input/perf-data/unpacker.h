/* SPDX-License-Identifier: GPL-2.0 */
/* Unpacks the one zstd stream that runs through a file's compressed records. */
#ifndef CS_ETM_INPUT_PERF_DATA_UNPACKER_H
#define CS_ETM_INPUT_PERF_DATA_UNPACKER_H

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/recording.h"

struct unpacker;

/* Visits the records that @packed completes. @unpacker starts as NULL. */
int unpacker__feed(struct unpacker **unpacker, struct cs_etm_recording *recording,
		   const struct cs_etm_record *packed, cs_etm_record_fn visit, void *context);

/* Whether the stream has stopped inside a record. @unpacker may be NULL, here and below. */
bool unpacker__unfinished(const struct unpacker *unpacker);
void unpacker__delete(struct unpacker *unpacker);

/* The record at @bytes, which are copied to @scratch (of 64 KiB) unless they are aligned. */
static inline struct cs_etm_record record_at(const uint8_t *bytes, void *scratch)
{
	uint32_t size = load_le16(bytes + offsetof(struct perf_event_header, size));

	return (struct cs_etm_record){
		.bytes = (uintptr_t)bytes % sizeof(uint64_t) ? memcpy(scratch, bytes, size) : bytes,
		.type = load_le32(bytes),
		.size = size,
		.aux_fd = -1,
	};
}

/* The size of the record whose header is at @bytes; 0 if those cannot be a header. */
static inline size_t record_size(const uint8_t *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	if (!header.type || header.type > UINT16_MAX || header.size < sizeof(header))
		return 0;
	return header.size;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The reader of perf.data. Failures are worded for cs_etm_recording__error(). */
#ifndef CS_ETM_INPUT_PERF_DATA_H
#define CS_ETM_INPUT_PERF_DATA_H

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/recording.h"

/* Makes @fd the recording's file, and takes it over. What cannot seek is first copied to disk. */
int perf_file__attach(struct cs_etm_recording *recording, int fd);

/* Returns the descriptor of a nameless scratch file, which the recording closes. */
int perf_file__open_spool(struct cs_etm_recording *recording);

/* Unlike the rest, this leaves its failure unworded. */
int write_all(int fd, const void *bytes, size_t size);

/* Reads exactly @size bytes. */
int perf_file__read(struct cs_etm_recording *recording, void *buffer, size_t size, uint64_t offset);

/* Reads the events and the feature sections, as they are, and finds where the records lie. */
int perf_header__read(struct cs_etm_recording *recording);

/* These take what they can from the feature sections. */
int perf_header__read_build_ids(struct cs_etm_recording *recording);
void perf_header__read_event_names(struct cs_etm_recording *recording);

/* Visits the records, those that stand in for a pipe's header too if @with_header is set. */
int perf_records__walk(struct cs_etm_recording *recording, bool with_header, cs_etm_record_fn visit,
		       void *context);

/* Unpacks the one zstd stream that runs through a file's compressed records. */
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
	return header.type && header.type <= UINT16_MAX && header.size >= sizeof(header) ?
		       header.size :
		       0;
}

#endif

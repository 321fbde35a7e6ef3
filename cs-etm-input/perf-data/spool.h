/* SPDX-License-Identifier: GPL-2.0 */
/* Gets input into a file that can be read at any offset. Failures are worded in the recording. */
#ifndef CS_ETM_INPUT_PERF_DATA_SPOOL_H
#define CS_ETM_INPUT_PERF_DATA_SPOOL_H

#include "cs-etm-input/recording.h"

/* Makes @spool an empty, nameless file, which the recording closes. */
int spool__open(struct cs_etm_recording *recording, struct byte_range *spool);
int spool__append(struct cs_etm_recording *recording, struct byte_range *spool, const void *bytes,
		  size_t size);

/* Judges input by its first 8 bytes. */
typedef bool (*spool_filter_fn)(const uint8_t *start);

/*
 * Copies all that @read gives to a new @spool. Unless @worth_reading is NULL, it stops early on
 * input that this rejects, which might never end.
 */
int spool__fill(struct cs_etm_recording *recording, cs_etm_read_fn read, void *context,
		spool_filter_fn worth_reading, struct byte_range *spool);

/* Takes @fd over, and sets @file to its bytes. A pipe or a device is copied, as above. */
int spool__take(struct cs_etm_recording *recording, int fd, spool_filter_fn worth_reading,
		struct byte_range *file);

/* A cs_etm_read_fn, whose source points to a descriptor. */
int64_t read_descriptor(void *fd, void *buffer, size_t size);

/* Words the errno @error, and returns it negated. */
int spool__fail_to_read(struct cs_etm_recording *recording, int error);

/* Reads exactly @size bytes. */
int spool__read(struct cs_etm_recording *recording, int fd, void *buffer, size_t size,
		uint64_t offset);

#endif

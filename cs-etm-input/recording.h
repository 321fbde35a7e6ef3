/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the readers of every format fill in. Functions that can fail return a negative errno.
 *
 * A reader of a foreign format translates it while it is opened, with the recording__add_*()
 * functions. Once it has added a record, the added records are the recording's only ones.
 */
#ifndef CS_ETM_INPUT_RECORDING_H
#define CS_ETM_INPUT_RECORDING_H

#include <cs-etm/recording.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-input/perf-data/islands.h"
#include "cs-etm-input/perf-data/pipe.h"

struct byte_range {
	int fd;
	uint64_t start, end;
};

struct record_range {
	struct byte_range bytes;
	enum {
		RECORDS_WHOLE,
		RECORDS_CUT,	      /* they stop early, as a warning has said */
		RECORDS_END_UNSTATED, /* as in a pipe: a cut shows only inside a record */
	} ending;
	struct pipe_window *pipe; /* if set, the bytes come from there and not from a file */
};

struct recorded_build_id {
	char *path;
	uint8_t size;
	uint8_t id[CS_ETM_MAX_BUILD_ID];
};

/* A NUL follows the bytes. */
struct feature {
	uint8_t *bytes;
	size_t size;
	uint64_t offset; /* in the file, if it was read from there */
};

struct cs_etm_recording {
	enum cs_etm_format format;
	struct cs_etm_recording_opts opts; /* the caller's; valid only while it is opened */
	char *directory;		   /* that holds the input: --kcore's, or a snapshot */
	uint64_t search;		   /* enum cs_etm_search */
	struct capture *capture;	   /* NULL unless it is a snapshot or a raw buffer */

	struct byte_range file; /* perf.data, or the copy of a pipe */
	struct record_range records;
	struct islands islands; /* of the records */
	/* If it is live: the pipe whose header was read. The records of that are the added ones. */
	struct pipe_window pipe;
	int pipe_fd;
	bool pipe_taken; /* by a session */

	ARRAY(struct cs_etm_event *) events;
	struct map events_by_id;
	size_t nr_ids;
	ARRAY(struct recorded_build_id) build_ids;
	struct key_map build_id_by_path; /* to 1 + the index of the latest */
	struct feature features[CS_ETM_MAX_FEATURES];
	struct feature branch_list; /* simpleperf's, in place of trace */
	ARRAY(struct cs_etm_record) added_records;
	ARRAY(int) fds;

	struct cs_etm_finder *finder;

	ARRAY(char *) warnings;
	bool damaged;
	char error[512];
};

/* Words the failure for cs_etm_recording__error(), without the input's name. Returns @error. */
__attribute__((format(printf, 3, 4))) int recording__fail(struct cs_etm_recording *recording,
							  int error, const char *format, ...);

/* Words @error by its errno, unless it is 0 or has words already. Returns it. */
int recording__explain(struct cs_etm_recording *recording, int error);

/* Adds a warning, unless it is there already. @damage says that part of the recording is lost. */
__attribute__((format(printf, 3, 4))) void recording__warn(struct cs_etm_recording *recording,
							   bool damage, const char *format, ...);

/* Fails if one more event, of these sizes, would pass a limit. */
int recording__check_event(struct cs_etm_recording *recording, size_t attr_size, size_t nr_ids);

/* These copy what they are given. */
int recording__add_event(struct cs_etm_recording *recording, const void *attr, size_t attr_size,
			 const uint64_t *ids, size_t nr_ids);
int recording__name_event(struct cs_etm_recording *recording, size_t index, const char *name);
int recording__add_build_id(struct cs_etm_recording *recording, const char *path, const uint8_t *id,
			    size_t id_size);
int recording__add_record(struct cs_etm_recording *recording, const void *record);

/* Adds a PERF_RECORD_AUXTRACE. @fd is the recording's own, or one that it was given to keep. */
int recording__add_aux(struct cs_etm_recording *recording, const void *record, int fd,
		       uint64_t offset, uint64_t size);

/* Replaces a feature section with @size zeros, for the caller to fill. NULL: no memory. */
uint8_t *recording__new_feature(struct cs_etm_recording *recording, unsigned int feature,
				size_t size);

/* Replaces a feature section; NULL @bytes removes it. */
int recording__set_feature(struct cs_etm_recording *recording, unsigned int feature,
			   const void *bytes, size_t size);
int recording__set_text(struct cs_etm_recording *recording, enum cs_etm_text feature,
			const char *text);

/* The recording closes @fd: when it is closed itself, or at once if this fails. */
int recording__keep_fd(struct cs_etm_recording *recording, int fd);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host for programs other than perf. It reads perf.data (a file, a pipe, a --kcore directory,
 * simpleperf's) or an Arm snapshot directory, presents each as perf records, and finds the
 * binaries that they name.
 */
#ifndef CS_ETM_RECORDING_H
#define CS_ETM_RECORDING_H

#include <cs-etm/loader.h>
#include <cs-etm/capture.h>
#include <cs-etm/session.h>

struct cs_etm_recording;

enum cs_etm_recording_flag {
	/*
	 * Trace that comes through a pipe, in perf's layout for pipes, is not copied to disk first. Such a
	 * recording holds only its header, and makes one session: see cs_etm_recording__follow().
	 */
	CS_ETM_RECORDING_LIVE = 1 << 0,
};

/* As read(2), but it fails with a negative errno. */
typedef int64_t (*cs_etm_read_fn)(void *source, void *buffer, size_t size);

struct cs_etm_recording_opts {
	size_t size;
	const char *symfs;	 /* binaries are looked for under this directory */
	const char *buildid_dir; /* perf's build-ID cache; by default ~/.debug */
	const char *vmlinux;
	/* Files to try first, matched to binaries by build ID or else by name. Ends with NULL. */
	const char *const *binaries;
	/* Holds the binaries, and outlives the recording; NULL for one of its own. */
	struct cs_etm_loader *loader;
	/* If @read is set, perf.data comes from there and not from a path. */
	cs_etm_read_fn read;
	void *source;
	uint64_t flags;				   /* enum cs_etm_recording_flag */
	const struct cs_etm_capture_opts *capture; /* for a raw buffer or a snapshot; or NULL */
};

/* The feature sections that hold one string, by perf's numbers for them. */
enum cs_etm_text {
	CS_ETM_TEXT_HOSTNAME = 3,
	CS_ETM_TEXT_OS_RELEASE = 4,
	CS_ETM_TEXT_PERF_VERSION = 5,
	CS_ETM_TEXT_ARCH = 6,
	CS_ETM_TEXT_CPU_DESCRIPTION = 8,
	CS_ETM_TEXT_CPU_ID = 9,
};

#define CS_ETM_MAX_FEATURES 256
#define CS_ETM_MAX_ATTR_SIZE 4096

/* An event that was recorded. It lives as long as its recording. */
struct cs_etm_event {
	size_t index;
	const char *name; /* "" if unknown */
	/* A struct perf_event_attr. Zeros follow it, so that any version of the struct can be read. */
	const void *attr;
	size_t attr_size;
	const uint64_t *ids;
	size_t nr_ids;
};

struct cs_etm_record {
	const void *bytes; /* from its struct perf_event_header on; aligned to 8 */
	uint32_t type, size;
	/* PERF_RECORD_AUXTRACE: where as much of its payload lies as the recording holds. */
	uint64_t aux_offset, aux_size;
	int aux_fd;
	/* If it was compressed: how much its compressed record has unpacked to so far. */
	uint64_t unpacked_size;
	const void *aux_bytes; /* from a live pipe: the payload itself, in place of @aux_fd */
};

/* @record is valid during the call. Any value but 0 stops the walk, and is returned. */
typedef int (*cs_etm_record_fn)(void *context, const struct cs_etm_record *record);

CS_ETM_BEGIN_DECLS

/*
 * Opens @path, or standard input for "-". @opts may be NULL. Even a failure sets @recording, unless
 * memory ran out, so that cs_etm_recording__error() can say why. The caller closes it either way.
 */
CS_ETM_API int cs_etm_recording__open(const char *path, const struct cs_etm_recording_opts *opts,
				      struct cs_etm_recording **recording);

/*
 * The same for a host that reads the header itself, as perf does. The recording is just the @size
 * bytes of records at @offset in @fd; UINT64_MAX means all that follow. If @opts has a source, its
 * bytes are copied to a file, which @fd then refers to, so that the host can read them too.
 */
CS_ETM_API int cs_etm_recording__open_records(int fd, uint64_t offset, uint64_t size,
					      const struct cs_etm_recording_opts *opts,
					      struct cs_etm_recording **recording);

/* Delete the recording's sessions first. */
CS_ETM_API void cs_etm_recording__close(struct cs_etm_recording *recording);

/* Why the last call failed, as a phrase for a person. @recording may be NULL. */
CS_ETM_API const char *cs_etm_recording__error(const struct cs_etm_recording *recording);

/* What is wrong with a file that could still be read, such as a cut. NULL past the last. */
CS_ETM_API const char *cs_etm_recording__warning(const struct cs_etm_recording *recording,
						 size_t index);

/* Whether a warning so far means that part of the recording is lost. */
CS_ETM_API bool cs_etm_recording__damaged(const struct cs_etm_recording *recording);

CS_ETM_API enum cs_etm_format cs_etm_recording__format(const struct cs_etm_recording *recording);

/* NULL past the last. */
CS_ETM_API const struct cs_etm_event *
cs_etm_recording__event(const struct cs_etm_recording *recording, size_t index);

/* The event that gave a record, such as a sample; NULL if that is not known. */
CS_ETM_API const struct cs_etm_event *
cs_etm_recording__event_of(const struct cs_etm_recording *recording, const void *record);

/* The bytes of a feature section, by perf's HEADER_* number. NULL if the recording lacks it. */
CS_ETM_API const void *cs_etm_recording__feature(const struct cs_etm_recording *recording,
						 unsigned int feature, size_t *size);

/* NULL if the recording does not say. */
CS_ETM_API const char *cs_etm_recording__text(const struct cs_etm_recording *recording,
					      enum cs_etm_text text);

/*
 * Visits the records in file order, with compressed ones unpacked. Those that stand in for a
 * pipe's header are left out: they are the events and the features. Damage is skipped with a
 * warning; it is not an error.
 */
CS_ETM_API int cs_etm_recording__records(struct cs_etm_recording *recording, cs_etm_record_fn visit,
					 void *context);

/*
 * Makes a session with the whole recording added, ready for its second pass. Unless @opts has its
 * own open_image, the recording finds the binaries. A recording can make any number of sessions.
 */
CS_ETM_API int cs_etm_recording__new_session(struct cs_etm_recording *recording,
					     const struct cs_etm_session_opts *opts,
					     struct cs_etm_session **session);

/*
 * Reads the rest of a live recording into @session, which decodes it round by round; then flush as
 * usual. @visit may be NULL. It gets every record in file order, live or not, and may advance to
 * those that cs_etm_session__is_due() allows. Returns what stopped it, if anything did.
 */
CS_ETM_API int cs_etm_recording__follow(struct cs_etm_recording *recording,
					struct cs_etm_session *session, cs_etm_record_fn visit,
					void *context);

CS_ETM_END_DECLS

#endif

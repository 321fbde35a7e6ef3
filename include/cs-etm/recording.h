/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host for programs other than perf. It reads perf.data (a file, a pipe, a --kcore directory,
 * simpleperf's) or an Arm snapshot directory, presents each as perf records, and finds the
 * binaries that they name.
 */
#ifndef CS_ETM_RECORDING_H
#define CS_ETM_RECORDING_H

#include <cs-etm/session.h>

struct cs_etm_recording;

struct cs_etm_recording_opts {
	size_t size;
	const char *symfs;	 /* binaries are looked for under this directory */
	const char *buildid_dir; /* perf's build-ID cache; by default ~/.debug */
	const char *vmlinux;
	/* Files to try first, matched to binaries by build ID or else by name. Ends with NULL. */
	const char *const *binaries;
};

CS_ETM_BEGIN_DECLS

/*
 * Opens @path, or standard input for "-". @opts may be NULL. Even a failure sets @recording, unless
 * memory ran out, so that cs_etm_recording__error() can say why. The caller closes it either way.
 */
CS_ETM_API int cs_etm_recording__open(const char *path, const struct cs_etm_recording_opts *opts,
				      struct cs_etm_recording **recording);

/* Delete the recording's sessions first. */
CS_ETM_API void cs_etm_recording__close(struct cs_etm_recording *recording);

/* Why the last call failed, as a phrase for a person. @recording may be NULL. */
CS_ETM_API const char *cs_etm_recording__error(const struct cs_etm_recording *recording);

/* What is wrong with a file that could still be read, such as a cut. NULL past the last. */
CS_ETM_API const char *cs_etm_recording__warning(const struct cs_etm_recording *recording,
						 size_t index);

/*
 * Makes a session with the whole recording added, ready for its second pass. Unless @opts has its
 * own open_image, the recording finds the binaries. A recording can make any number of sessions.
 */
CS_ETM_API int cs_etm_recording__new_session(struct cs_etm_recording *recording,
					     const struct cs_etm_session_opts *opts,
					     struct cs_etm_session **session);

CS_ETM_END_DECLS

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the code of the binaries that a recording names, where perf would look for it. */
#ifndef CS_ETM_INPUT_IMAGES_FINDER_H
#define CS_ETM_INPUT_IMAGES_FINDER_H

#include <cs-etm/recording.h>

/*
 * A kernel mapping whose path is no module's is a memory dump: the bytes of that file, from its
 * start or from the hexadecimal offset that follows this mark in the path.
 */
#define DUMP_OFFSET_MARK "@0x"

struct image_finder;

/* What a recording tells of itself. Any field may be NULL. */
struct image_hints {
	const char *directory; /* the recording, if it is a directory: it may hold a kcore_dir */
	const char *release;   /* of the traced kernel, as `uname -r` gives it */
};

/* Touches no file yet. @opts is whole (see copy_opts()); all strings are copied. */
int image_finder__new(const struct cs_etm_recording_opts *opts, const struct image_hints *hints,
		      struct image_finder **result);

/* Unmaps all the code that it supplied, so delete the sessions first. @finder may be NULL. */
void image_finder__delete(struct image_finder *finder);

/* A cs_etm_open_image_fn, whose context is a finder. Any number of sessions may share one. */
int image_finder__open(void *context, const struct cs_etm_binary *binary,
		       struct cs_etm_image *image);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* For a host that reads a recording itself: finds the binaries where a recording would. */
#ifndef CS_ETM_FINDER_H
#define CS_ETM_FINDER_H

#include <cs-etm/loader.h>

struct cs_etm_finder;

/* Any pointer may be NULL. The strings are copied. */
struct cs_etm_finder_opts {
	size_t size;
	struct cs_etm_loader *loader; /* must outlive the finder; NULL for one of its own */

	/* Where to look, as in struct cs_etm_recording_opts. */
	const char *symfs, *buildid_dir, *vmlinux, *guest_vmlinux;
	const char *const *binaries;
	const char *kcore; /* the one that was recorded, with kallsyms and modules beside it */

	/* What the recording tells of itself. */
	const char *release, *hostname; /* as `uname -r` and `uname -n` gave them */
	uint64_t ended;			/* in nanoseconds since 1970, or later; 0 if unknown */
};

CS_ETM_BEGIN_DECLS

CS_ETM_API int cs_etm_finder__new(const struct cs_etm_finder_opts *opts,
				  struct cs_etm_finder **finder);

/* Delete the sessions that it served first. @finder may be NULL. */
CS_ETM_API void cs_etm_finder__delete(struct cs_etm_finder *finder);

/* A cs_etm_open_image_fn, whose context is a finder. Any number of sessions may share one. */
CS_ETM_API int cs_etm_finder__open(void *finder, const struct cs_etm_binary *binary,
				   struct cs_etm_image *image);

CS_ETM_END_DECLS

#endif

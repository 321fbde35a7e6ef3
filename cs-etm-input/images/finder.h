/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the binaries that a recording names, where perf would look for them. */
#ifndef CS_ETM_INPUT_IMAGES_FINDER_H
#define CS_ETM_INPUT_IMAGES_FINDER_H

#include <cs-etm/finder.h>
#include <cs-etm/recording.h>

#include "cs-etm-input/images/loader.h"

/* A string that was not given is NULL, unless it says otherwise. */
struct cs_etm_finder {
	struct cs_etm_loader *loader, *own_loader;
	const char *symfs;	/* "" if there is none */
	const char *cache;	/* perf's build-ID cache */
	const char *host_cache; /* where that would be without @symfs */
	const char *vmlinux, *guest_vmlinux, *release, *recorded_kcore;
	char *kernel_kcore; /* the one that served the kernel, and so may serve its modules */
	ARRAY(const char *) named;
	uint64_t ended;
	bool same_host; /* as far as the recording tells */
	ARRAY(char *) strings;
};

/* Finds the file of @binary without loading its code. Fills PATH_MAX bytes at @path. */
int finder__locate(struct cs_etm_finder *finder, const struct cs_etm_binary *binary, char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Where the separate files with a program's symbols and lines are looked for. */
#ifndef CS_ETM_INPUT_IMAGES_DEBUG_SEARCH_H
#define CS_ETM_INPUT_IMAGES_DEBUG_SEARCH_H

#include "cs-etm-input/images/elf-file.h"
#include "cs-etm-input/images/finder.h"

/* Any string may be NULL. */
struct debug_wanted {
	struct build_id id;
	const char *link; /* from .gnu_debuglink */
	uint32_t link_crc;
	const char *found_at, *recorded_path; /* of the program */
	const char *download;		      /* if set, the only place to try */
};

/*
 * Opens the debug file in @best, which is closed or holds an earlier result. Returns whether it has
 * lines: a file with symbols alone is kept, but the search goes on.
 */
bool finder__find_debug_file(struct cs_etm_finder *finder, const struct debug_wanted *wanted,
			     struct elf_file *best);

typedef bool (*accept_elf_fn)(const struct elf_file *file, void *context);

/*
 * Opens in @file the first that @accept takes: @recorded_path under symfs and as it is, and then its
 * base name beside each path in @neighbours, which ends with NULL.
 */
bool finder__find_companion(struct cs_etm_finder *finder, const char *recorded_path,
			    const char *const *neighbours, accept_elf_fn accept, void *context,
			    struct elf_file *file);

/* The list of names that a JIT wrote for perf, or NULL. */
const struct file *finder__find_perf_map(struct cs_etm_finder *finder, int32_t pid);

#endif

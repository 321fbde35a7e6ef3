/* SPDX-License-Identifier: GPL-2.0 */
/* Where the files of a kernel and of its modules are looked for. */
#ifndef CS_ETM_INPUT_KERNEL_PLACES_H
#define CS_ETM_INPUT_KERNEL_PLACES_H

#include "cs-etm-input/images/search.h"
#include "cs-etm-input/kernel/kallsyms.h"

/* Tries each place where the file that the search's binary was built as may be. */
void search__try_kernel_places(struct search *search);
void search__try_module_places(struct search *search);

/* Fills @code from a kcore that holds the search's binary, and PATH_MAX bytes at @path. */
int search__find_in_kcore(const struct search *search, struct found_code *code, char *path);

/* The symbols that go with @image, which was found at @path; or NULL. */
struct kallsyms *search__find_names(const struct search *search, const struct blob *image,
				    const char *path);

/* The kallsyms that perf has cached for the kernel of the search's module, or NULL. */
struct kallsyms *search__find_cached_names(const struct search *search);

#endif

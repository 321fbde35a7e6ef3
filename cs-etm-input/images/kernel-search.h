/* SPDX-License-Identifier: GPL-2.0 */
/* Where the code of the kernel, of its modules and of what it makes at run time is looked for. */
#ifndef CS_ETM_INPUT_IMAGES_KERNEL_SEARCH_H
#define CS_ETM_INPUT_IMAGES_KERNEL_SEARCH_H

#include "cs-etm-input/images/search.h"

/* For a binary of any kind but FILE. */
void search__find_kernel_code(struct search *search);

/* The places where distributions and builds leave the vmlinux of the recorded release. */
void search__try_installed_kernels(struct search *search);

/* Tries one file for such a binary: a vmlinux, an Image, a module or a kcore. */
void search__try_kernel_file(struct search *search, const char *path);

#endif

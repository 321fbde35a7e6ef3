/* SPDX-License-Identifier: GPL-2.0 */
/* Where the code of the kernel, of its modules and of what it makes at run time is looked for. */
#ifndef CS_ETM_INPUT_IMAGES_KERNEL_SEARCH_H
#define CS_ETM_INPUT_IMAGES_KERNEL_SEARCH_H

#include "cs-etm-input/images/search.h"

/* For a binary of any kind but FILE. */
void search__find_kernel_code(struct search *search);

/* The places where distributions and builds leave the vmlinux of the recorded release. */
void search__try_installed_kernels(struct search *search);

/* As program_code__load(), for a binary of any kind but FILE. */
int kernel_code__load(struct found_code *code, const struct file *file,
		      const struct search *search);

#endif

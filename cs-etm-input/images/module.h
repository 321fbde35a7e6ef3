/* SPDX-License-Identifier: GPL-2.0 */
/* The names of kernel modules. */
#ifndef CS_ETM_INPUT_IMAGES_MODULE_H
#define CS_ETM_INPUT_IMAGES_MODULE_H

#include "cs-etm-base/base.h"

/* Whether @path is "[name]", or a .ko file, compressed or not. */
bool is_module_path(const char *path);

/* Whether two such paths, or bare names, mean one module. To the kernel, '-' is '_'. */
bool is_same_module(const char *a, const char *b);

#endif

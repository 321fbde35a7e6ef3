/* SPDX-License-Identifier: GPL-2.0 */
/* The gcov file of -fauto-profile, in little-endian words. */
#ifndef CS_ETM_TOOL_GCOV_FILE_H
#define CS_ETM_TOOL_GCOV_FILE_H

#include "cs-etm-tool/profile/source-tree.h"

/* @version is 2 or 3. No two of the functions of @tree may have one name. */
int gcov_file__write(FILE *out, unsigned int version, const struct source_tree *tree);

#endif

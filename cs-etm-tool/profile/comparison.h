/* SPDX-License-Identifier: GPL-2.0 */
/* Two profiles side by side, function by function. */
#ifndef CS_ETM_TOOL_COMPARISON_H
#define CS_ETM_TOOL_COMPARISON_H

#include <stdio.h>

#include "cs-etm-tool/profile/function-sums.h"

#define NR_SIDES 2

/* Prints the functions whose counts differ, by how much @order does; nothing if none differs. */
int print_comparison(FILE *out, const struct profile sides[NR_SIDES],
		     const struct debug_paths *paths, enum measure order);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_PRINTABLE_H
#define CS_ETM_TOOL_PRINTABLE_H

#include "cs-etm-base/printable.h"

/* What print_printable() would print. The caller frees it. NULL if memory ran out. */
char *printable(const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* An arm64 kernel has one symbol for a whole table of exception vectors. */
#ifndef CS_ETM_TOOL_SYMBOLS_VECTORS_H
#define CS_ETM_TOOL_SYMBOLS_VECTORS_H

#include "cs-etm-tool/symbols/symbol-list.h"

/* Gives each vector a name of its own, such as "vectors@el0t_64_sync". */
int symbol_list__name_vectors(struct symbol_list *list);

#endif

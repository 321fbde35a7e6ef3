/* SPDX-License-Identifier: GPL-2.0 */
/* Which function each statement of a unit belongs to. Private to this directory. */
#ifndef CS_ETM_TOOL_SYMBOLS_SOURCE_STATEMENTS_H
#define CS_ETM_TOOL_SYMBOLS_SOURCE_STATEMENTS_H

#include "cs-etm-tool/symbols/source-unit.h"

/* Sets the function of each statement, once the unit has its spans and functions. */
int source_unit__place_statements(struct source_unit *unit);

#endif

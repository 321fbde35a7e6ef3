/* SPDX-License-Identifier: GPL-2.0 */
/*
 * GCC inlines what its profile shows as inlined, and looks for the counts of the inlined
 * code there. So a call that is worth inlining is given a copy of its callee's counts.
 */
#ifndef CS_ETM_TOOL_INLINE_HINTS_H
#define CS_ETM_TOOL_INLINE_HINTS_H

#include "cs-etm-tool/profile/source-tree.h"

/*
 * A call is worth inlining if it is hot in @heat and to a small function, or if it was inlined in
 * another copy of its caller. @tree is sorted, before and after.
 */
int source_tree__hint_inlining(struct source_tree *tree, const struct heat *heat);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* One function's instructions, with their source lines and counts. */
#ifndef CS_ETM_TOOL_ANNOTATION_H
#define CS_ETM_TOOL_ANNOTATION_H

#include <stdio.h>

#include "cs-etm-tool/profile/function-sums.h"
#include "cs-etm-tool/profile/heat.h"
#include "cs-etm-tool/symbols/disassembler.h"

/* Set the first three, and zero the rest. */
struct annotator {
	FILE *out;
	struct disassembler *disassembler;
	const char *symfs;	/* may be NULL */
	struct key_map sources; /* the text of source files, by path */
};

/* Prints the function of @sum, which has a symbol. @heat is that of @binary. */
int annotator__print(struct annotator *annotator, const struct profile_binary *binary,
		     const struct heat *heat, const struct function_sum *sum);
void annotator__free(struct annotator *annotator);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The names and lines of code that a JIT made, out of its jitdump or its perf-PID.map. Private. */
#ifndef CS_ETM_TOOL_SYMBOLS_JIT_H
#define CS_ETM_TOOL_SYMBOLS_JIT_H

#include "cs-etm-tool/symbols/source.h"
#include "cs-etm-tool/symbols/symbol-list.h"

/* In a jitdump an address is an offset, since the runtime's own addresses are reused. */
int symbol_list__add_jitdump(struct symbol_list *list);
int symbol_list__add_perf_map(struct symbol_list *list);

bool program__is_jitdump(const struct program *program);

/* For a jitdump, as program__load_source() and program__next_source(). */
int program__load_jit_source(struct program *program);
const struct source_span *program__next_jit_source(struct program *program, uint64_t address);
void jit_source__delete(struct jit_source *source);

#endif

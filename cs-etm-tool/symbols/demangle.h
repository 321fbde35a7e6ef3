/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_SYMBOLS_DEMANGLE_H
#define CS_ETM_TOOL_SYMBOLS_DEMANGLE_H

/*
 * A C++ name without its parameters, or a Rust name without its hash. Suffixes such as ".cold" and
 * "@plt" are kept. The caller frees the result, which is NULL if @name is not mangled.
 */
char *demangle(const char *name);

#endif

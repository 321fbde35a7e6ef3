/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CS_ETM_TOOL_SYMBOLS_DEMANGLE_H
#define CS_ETM_TOOL_SYMBOLS_DEMANGLE_H

/*
 * A C++ name without its parameters, or a Rust name without its hash. Suffixes such as ".cold" and
 * "@plt" are kept. The caller frees the result, which is NULL if @name is not mangled.
 */
char *demangle(const char *name);

/*
 * GCC's DWARF names a constructor or destructor C4 or D4, which stands for all its variants. If
 * @name is such a one, makes it that of the variant that has the code: C2 or D2.
 */
void name_base_variant(char *name);

#endif

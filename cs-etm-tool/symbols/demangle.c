// SPDX-License-Identifier: GPL-2.0
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <libiberty/demangle.h>

#include "cs-etm-tool/symbols/demangle.h"

#define MAX_DEMANGLED 16384

typedef int (*demangler)(const char *name, int options, demangle_callbackref put, void *context);

struct text {
	char bytes[MAX_DEMANGLED];
	size_t length;
	jmp_buf too_long;
};

/* Back-references let a short name expand without bound, and a demangler cannot be told to stop. */
static void text__put(const char *piece, size_t length, void *context)
{
	struct text *text = context;

	if (length > sizeof(text->bytes) - text->length)
		longjmp(text->too_long, 1);
	memcpy(text->bytes + text->length, piece, length);
	text->length += length;
}

static bool text__fill(struct text *text, demangler run, const char *name)
{
	text->length = 0;
	if (setjmp(text->too_long))
		return false;
	return run(name, DMGL_ANSI, text__put, text);
}

/* Demangles @name up to the first of @suffix_marks, and keeps the rest. */
static char *demangle_with(demangler run, const char *name, const char *suffix_marks)
{
	size_t length = strcspn(name, suffix_marks);
	char *stem = strndup(name, length), *result = NULL;
	struct text text;

	if (stem && text__fill(&text, run, stem) &&
	    asprintf(&result, "%.*s%s", (int)text.length, text.bytes, name + length) < 0)
		result = NULL;
	free(stem);
	return result;
}

char *demangle(const char *name)
{
	if (name[0] != '_')
		return NULL;
	/* Rust's older names are valid C++ names too, and have dots of their own. */
	return demangle_with(rust_demangle_callback, name, "@") ?:
		       demangle_with(cplus_demangle_v3_callback, name, ".@");
}

static bool is_unified(const char *name)
{
	return is_gnu_v3_mangled_ctor(name) == gnu_v3_unified_ctor ||
	       is_gnu_v3_mangled_dtor(name) == gnu_v3_unified_dtor;
}

/* Identifiers can hold "C4" too, so only parsing the name again tells which one it was. */
void name_base_variant(char *name)
{
	if (strlen(name) > MAX_DEMANGLED || !is_unified(name))
		return;
	for (char *digit = name; (digit = strchr(digit + 1, '4'));) {
		if (!strchr("CDI", digit[-1]))
			continue;
		*digit = '2';
		if (is_gnu_v3_mangled_ctor(name) == gnu_v3_base_object_ctor ||
		    is_gnu_v3_mangled_dtor(name) == gnu_v3_base_object_dtor)
			return;
		*digit = '4';
	}
}

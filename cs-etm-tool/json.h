/* SPDX-License-Identifier: GPL-2.0 */
/* Writes JSON. Errors stay in the stream, for ferror(). */
#ifndef CS_ETM_TOOL_JSON_H
#define CS_ETM_TOOL_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Writes @text in quotes, as valid UTF-8 whatever it holds. Controls are escaped, and a byte that
 * is part of no character becomes the four characters \xNN.
 */
void json__write_string(FILE *out, const char *text);

/* An indented document. Set @out and zero the rest. */
struct json {
	FILE *out;
	unsigned int depth;
	bool has_items; /* the innermost object or array does */
};

/* Each of these adds a value: under @key in an object, and with a NULL @key anywhere else. */
void json__string(struct json *json, const char *key, const char *text); /* NULL gives null */
void json__unsigned(struct json *json, const char *key, uint64_t value);
void json__signed(struct json *json, const char *key, int64_t value);
void json__fraction(struct json *json, const char *key, double value);
void json__bool(struct json *json, const char *key, bool value);
void json__open(struct json *json, const char *key, char bracket);

void json__close(struct json *json, char bracket);

#endif

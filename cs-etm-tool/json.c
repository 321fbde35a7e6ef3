// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/json.h"

#include <inttypes.h>

#include "cs-etm-base/printable.h"

void json__write_string(FILE *out, const char *text)
{
	const char *plain = text; /* from here up to @text, it can stand as it is */

	fputc('"', out);
	while (*text) {
		uint32_t code;
		size_t size = utf8_decode(text, &code);

		if (size && !is_control(code) && code != '"' && code != '\\') {
			text += size;
			continue;
		}
		fwrite(plain, 1, text - plain, out);
		if (!size)
			fprintf(out, "\\\\x%02x", (uint8_t)*text);
		else if (is_control(code))
			fprintf(out, "\\u%04x", code);
		else
			fprintf(out, "\\%c", *text);
		plain = text += size ?: 1;
	}
	fwrite(plain, 1, text - plain, out);
	fputc('"', out);
}

static void json__new_line(const struct json *json)
{
	fprintf(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void json__start_value(struct json *json, const char *key)
{
	if (json->has_items)
		fputc(',', json->out);
	if (json->depth)
		json__new_line(json);
	if (key) {
		json__write_string(json->out, key);
		fputs(": ", json->out);
	}
	json->has_items = true;
}

void json__string(struct json *json, const char *key, const char *text)
{
	json__start_value(json, key);
	if (text)
		json__write_string(json->out, text);
	else
		fputs("null", json->out);
}

void json__unsigned(struct json *json, const char *key, uint64_t value)
{
	json__start_value(json, key);
	fprintf(json->out, "%" PRIu64, value);
}

void json__signed(struct json *json, const char *key, int64_t value)
{
	json__start_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json__fraction(struct json *json, const char *key, double value)
{
	json__start_value(json, key);
	fprintf(json->out, "%.6g", value);
}

void json__bool(struct json *json, const char *key, bool value)
{
	json__start_value(json, key);
	fputs(value ? "true" : "false", json->out);
}

void json__open(struct json *json, const char *key, char bracket)
{
	json__start_value(json, key);
	fputc(bracket, json->out);
	json->depth++;
	json->has_items = false;
}

void json__close(struct json *json, char bracket)
{
	json->depth--;
	if (json->has_items)
		json__new_line(json);
	fputc(bracket, json->out);
	json->has_items = true;
	if (!json->depth)
		fputc('\n', json->out);
}

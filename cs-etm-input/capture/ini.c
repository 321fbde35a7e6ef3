// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/ini.h"

#include <ctype.h>
#include <stdio.h>
#include <iconv.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define BLANKS " \t\"'"

/* The caller frees it. NULL if memory ran out. */
static char *lower_case_key(const char *section, const char *name)
{
	char *key;

	if (asprintf(&key, "%s\n%s", section, name) < 0)
		return NULL;
	for (char *letter = key; *letter; letter++)
		*letter = tolower((uint8_t)*letter);
	return key;
}

struct key_entry *ini_names__insert(struct key_map *names, const char *section, const char *name)
{
	char *key = lower_case_key(section, name);
	struct key_entry *entry = key ? key_map__insert_string(names, key) : NULL;

	free(key);
	return entry;
}

struct key_entry *ini_names__find(const struct key_map *names, const char *section,
				  const char *name)
{
	char *key = lower_case_key(section, name);
	struct key_entry *entry = key ? key_map__find_string(names, key) : NULL;

	free(key);
	return entry;
}

static char *trim(char *text)
{
	char *end;

	text += strspn(text, BLANKS);
	for (end = text + strlen(text); end > text && strchr(BLANKS, end[-1]); end--)
		;
	*end = '\0';
	return text;
}

char *ini_next_item(char **list)
{
	while (*list) {
		char *item = trim(strsep(list, ","));

		if (*item)
			return item;
	}
	return NULL;
}

bool ini_number(const char *text, uint64_t *number)
{
	char *end;

	if (!text || !isdigit((uint8_t)*text))
		return false;
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !*end;
}

/* Sets the text, in UTF-8, and returns its length. What cannot be converted ends in a NUL. */
static ptrdiff_t ini__decode(struct ini *ini, const uint8_t *bytes, size_t size)
{
	bool wide = size >= 2 && (load_le16(bytes) == 0xfeff || load_le16(bytes) == 0xfffe);
	size_t room = wide ? 2 * size : size;
	char *in = (char *)bytes, *out;
	iconv_t converter;

	ini->text = out = calloc(1, room + 2);
	if (!out)
		return -ENOMEM;
	if (!wide)
		return (char *)mempcpy(out, bytes, size) - out;
	converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter != -1) {
		iconv(converter, &in, &size, &out, &room);
		iconv_close(converter);
	}
	return out - ini->text + (size != 0);
}

static int ini__add(struct ini *ini, const char *section, char *line)
{
	char *value = strchr(line, '=');
	struct ini_entry entry = { .section = section };
	struct key_entry *slot;

	if (!value)
		return -EINVAL;
	*value = '\0';
	entry.value = trim(value + 1);
	if (!*entry.value)
		return 0;
	entry.key = trim(strsep(&line, "("));
	slot = ini_names__insert(&ini->index, section, entry.key);
	if (!slot)
		return -ENOMEM;
	if (!slot->pointer)
		slot->pointer = (void *)entry.value;
	return array__push(&ini->entries, entry);
}

static int ini__take_line(struct ini *ini, const char **section, char *line)
{
	size_t length;

	line = trim(strsep(&line, ";#"));
	length = strlen(line);
	if (!length)
		return 0;
	if (line[0] != '[')
		return ini__add(ini, *section, line);
	if (line[length - 1] != ']')
		return -EINVAL;
	line[length - 1] = '\0';
	*section = trim(line + 1);
	return 0;
}

int ini__parse(struct ini *ini, const uint8_t *bytes, size_t size, size_t *bad_line)
{
	ptrdiff_t length = ini__decode(ini, bytes, size);
	const char *section = "";
	char *line = ini->text;

	if (length < 0)
		return (int)length;
	if (!strncmp(line, UTF8_MARK, strlen(UTF8_MARK)))
		line += strlen(UTF8_MARK);
	for (*bad_line = 1; line < ini->text + length; ++*bad_line) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + 1 + (end[0] == '\r' && end[1] == '\n');
		int err;

		if (!*end && end < ini->text + length)
			return -EINVAL;
		*end = '\0';
		err = ini__take_line(ini, &section, line);
		if (err)
			return err;
		line = next;
	}
	return 0;
}

const char *ini__get(const struct ini *ini, const char *section, const char *key)
{
	const struct key_entry *slot = ini_names__find(&ini->index, section, key);

	return slot ? slot->pointer : NULL;
}

void ini__free(struct ini *ini)
{
	free(ini->text);
	ini->text = NULL;
	array__free(&ini->entries);
	key_map__free(&ini->index, NULL);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An .ini file, in UTF-8 or, after a byte-order mark, UTF-16. Lines end in LF, CR or both, and
 * comments start with ';' or '#'. Letter case does not matter in sections and keys. A key with an
 * empty value is absent.
 */
#ifndef CS_ETM_INPUT_CAPTURE_INI_H
#define CS_ETM_INPUT_CAPTURE_INI_H

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"

/* All are trimmed. A key ends at a bracket: that of "TRCIDR0(0x078) = 1" is "TRCIDR0". */
struct ini_entry {
	const char *section; /* one pointer for all the entries under one heading */
	const char *key, *value;
};

/* A zeroed one is empty. */
struct ini {
	char *text;
	ARRAY(struct ini_entry) entries; /* in file order */
	struct key_map index;
};

/* Returns 0, -ENOMEM, or -EINVAL and the number of the @bad_line. Free @ini either way. */
int ini__parse(struct ini *ini, const uint8_t *bytes, size_t size, size_t *bad_line);
void ini__free(struct ini *ini);

/* The first value of @key in @section; NULL if there is none. */
const char *ini__get(const struct ini *ini, const char *section, const char *key);

/* Reads a decimal or 0x number. False if @text is anything else, or NULL. */
bool ini_number(const char *text, uint64_t *number);

/* Cuts the first item off a list with commas, and trims it. NULL once @list is used up. */
char *ini_next_item(char **list);

/* As key_map__insert() and key_map__find(), by two names in any letter case. */
struct key_entry *ini_names__insert(struct key_map *names, const char *section, const char *name);
struct key_entry *ini_names__find(const struct key_map *names, const char *section,
				  const char *name);

#endif

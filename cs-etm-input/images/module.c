// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/module.h"

/* NULL if @path has no such ending. */
static const char *ko_suffix(const char *path)
{
	static const char *const suffixes[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };
	size_t length = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t tail = strlen(suffixes[i]);

		if (length > tail && !strcmp(path + length - tail, suffixes[i]))
			return path + length - tail;
	}
	return NULL;
}

bool is_module_path(const char *path)
{
	return path[0] == '[' || ko_suffix(path);
}

static const char *module_name(const char *path, size_t *length)
{
	const char *name = basename(path), *suffix = ko_suffix(name);

	name += name[0] == '[';
	*length = suffix ? (size_t)(suffix - name) : strcspn(name, "]");
	return name;
}

bool is_same_module(const char *a, const char *b)
{
	size_t length, other_length;

	a = module_name(a, &length);
	b = module_name(b, &other_length);
	if (length != other_length)
		return false;
	for (size_t i = 0; i < length; i++)
		if ((a[i] == '-' ? '_' : a[i]) != (b[i] == '-' ? '_' : b[i]))
			return false;
	return true;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/capture/snapshot-path.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

/* Respells @name, the last part of @path, as its directory has it. */
static void match_case(char *path, char *name)
{
	const struct dirent *entry;
	DIR *directory;

	if (!access(path, F_OK))
		return;
	name[-1] = '\0';
	directory = opendir(path);
	name[-1] = '/';
	if (!directory)
		return;
	while ((entry = readdir(directory)) && strcasecmp(entry->d_name, name) != 0)
		;
	if (entry)
		memcpy(name, entry->d_name, strlen(name));
	closedir(directory);
}

bool snapshot_path(const char *directory, const char *name, char path[PATH_MAX])
{
	const char *parent = name[0] == '/' ? "" : directory;

	if (snprintf(path, PATH_MAX, "%s/%s", parent, name + (name[0] == '/')) >= PATH_MAX)
		return false;
	if (!access(path, F_OK))
		return true;
	for (char *part = path + strlen(parent) + 1;; part++) {
		size_t length = strcspn(part, "/\\");
		bool last = !part[length];

		part[length] = '\0';
		match_case(path, part);
		if (last)
			return true;
		part += length;
		*part = '/';
	}
}

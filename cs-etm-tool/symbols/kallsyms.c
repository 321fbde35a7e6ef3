// SPDX-License-Identifier: GPL-2.0
/* The symbols of a kcore, which `perf record --kcore` saves beside it as /proc does. */
#include <stdio.h>
#include <sys/stat.h>

#include "cs-etm-tool/symbols/symbol-list.h"

#define MAX_LINE 1024 /* the kernel's names have under 512 bytes */

static FILE *open_kallsyms(const char *kcore)
{
	const char *slash = strrchr(kcore, '/');
	struct stat status;
	FILE *file = NULL;
	char *path;

	if (asprintf(&path, "%.*skallsyms", slash ? (int)(slash + 1 - kcore) : 0, kcore) < 0)
		return NULL;
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		file = fopen(path, "re");
	free(path);
	return file;
}

/* A line is "ADDRESS TYPE NAME", and then "[MODULE]" after a tab. */
static int symbol_list__add_line(struct symbol_list *list, const char *line)
{
	const struct segment *all = array__last(&list->program->segments);
	struct candidate candidate = { .limit = all->address + all->size };
	const char *name;
	size_t length;
	char *rest;

	candidate.address = strtoull(line, &rest, 16);
	if (rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ' ||
	    candidate.address - all->address >= all->size)
		return 0;
	name = rest + 3;
	length = strcspn(name, " \t\r\n");
	if (!length || name[0] == '$')
		return 0;
	candidate.is_local = rest[1] == 't';
	candidate.is_weak = rest[1] == 'w' || rest[1] == 'W';
	candidate.name = program__keep(list->program, strndup(name, length));
	return candidate.name ? array__push(&list->candidates, candidate) : -ENOMEM;
}

int symbol_list__add_kallsyms(struct symbol_list *list)
{
	FILE *file = open_kallsyms(list->program->main.path);
	char line[MAX_LINE];
	int err = 0;

	if (!file)
		return 0;
	while (!err && fgets(line, sizeof(line), file))
		err = symbol_list__add_line(list, line);
	fclose(file);
	return err;
}

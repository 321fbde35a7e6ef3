// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cs-etm-input/images/module.h"
#include "cs-etm-input/kernel/places.h"

bool is_dump(const struct cs_etm_binary *binary)
{
	return binary->kind == CS_ETM_BINARY_MODULE && binary->path[0] == '/' &&
	       !binary->build_id_size && !is_module_path(binary->path);
}

void search__find_dump(struct search *search)
{
	const char *name = search->binary->path, *mark = strrchr(name, DUMP_OFFSET_MARK[0]);
	struct found_code code = {};
	uint64_t offset = 0, size = 0;
	char path[PATH_MAX];
	int fd, err = -ENOENT;

	if (mark && !strncmp(mark, DUMP_OFFSET_MARK, strlen(DUMP_OFFSET_MARK)) &&
	    !strchr(mark, '/'))
		offset = strtoull(mark + strlen(DUMP_OFFSET_MARK), NULL, 16);
	else
		mark = name + strlen(name);
	if (!format_path(path, "%.*s", (int)(mark - name), name))
		return;
	fd = open_regular_file(path, &size);
	if (fd < 0)
		return;
	if (offset < size)
		err = blob__load_part(&code.memory, fd, offset, size - offset);
	err = err ?: found_code__add(&code, 0, code.memory.bytes, code.memory.size);
	close(fd);
	search__deliver(search, err, &code, path);
}

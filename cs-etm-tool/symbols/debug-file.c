// SPDX-License-Identifier: GPL-2.0
/* Finding the separate file that holds a program's symbols and lines. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "cs-etm-tool/symbols/internal.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_ID_SIZE 64

struct search {
	const struct debug_paths *paths;
	struct build_id id;
	const char *link; /* from .gnu_debuglink, or NULL */
	GElf_Word link_crc;
	struct elf_file *best; /* has symbols at least, if it is open */
};

static bool search__matches(const struct search *search, const struct elf_file *file)
{
	const char *bytes;
	size_t size;

	if (search->id.size && file->build_id.size)
		return !build_id__differs(search->id, file->build_id);
	bytes = search->link ? elf_rawfile(file->elf, &size) : NULL;
	return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->link_crc;
}

/* Returns true once the search is over: a file with symbols but no lines is only second best. */
__attribute__((format(printf, 2, 3))) static bool search__try(struct search *search,
							      const char *format, ...)
{
	struct elf_file file = {};
	char path[PATH_MAX];
	va_list arguments;
	bool has_lines;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length >= PATH_MAX || elf_file__open(&file, path))
		return false;
	has_lines = elf_file__has_lines(&file);
	if (file.header.e_type == ET_CORE || !search__matches(search, &file) ||
	    (!has_lines && (search->best->elf || !elf_file__has_symtab(&file)))) {
		elf_file__close(&file);
		return false;
	}
	elf_file__close(search->best);
	*search->best = file;
	return has_lines;
}

static bool search__in_perf_cache(struct search *search, const char *id_path)
{
	const char *cache = search->paths->buildid_dir ?: getenv("PERF_BUILDID_DIR");
	const char *below = cache ? "" : "/.debug";

	cache = cache ?: getenv("HOME");
	return cache && (search__try(search, "%s%s/.build-id/%s/debug", cache, below, id_path) ||
			 search__try(search, "%s%s/.build-id/%s/elf", cache, below, id_path));
}

static bool search__by_id(struct search *search)
{
	const char *symfs = search->paths->symfs;
	char id_path[2 * MAX_ID_SIZE + 2];
	char *end = id_path;

	if (!search->id.size || search->id.size > MAX_ID_SIZE)
		return false;
	for (size_t i = 0; i < search->id.size; i++)
		end += snprintf(end, 4, "%02x%s", search->id.bytes[i], i ? "" : "/");
	if (symfs && (search__try(search, "%s" DEBUG_ROOT "/.build-id/%s.debug", symfs, id_path) ||
		      search__try(search, "%s/.build-id/%s.debug", symfs, id_path) ||
		      search__try(search, "%s/.debug/.build-id/%s/debug", symfs, id_path)))
		return true;
	return search__try(search, DEBUG_ROOT "/.build-id/%s.debug", id_path) ||
	       search__in_perf_cache(search, id_path);
}

/* Looks where debuggers do for a program at @path, in the file system that starts at @root. */
static bool search__by_link(struct search *search, const char *root, const char *path)
{
	const char *slash = strrchr(path, '/');
	int length = slash ? (int)(slash + 1 - path) : 0;
	const char *link = search->link;

	return link && (search__try(search, "%s%.*s%s", root, length, path, link) ||
			search__try(search, "%s%.*s.debug/%s", root, length, path, link) ||
			search__try(search, "%s" DEBUG_ROOT "/%.*s%s", root, length, path, link));
}

/* libdebuginfod brings in curl and a TLS library: several milliseconds that few runs need. */
static bool search__on_servers(struct search *search)
{
	int (*find)(void *client, const unsigned char *id, int id_size, char **path);
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library, *client, *(*begin)(void);
	void (*end)(void *client);
	char *path = NULL;
	bool found;
	int fd;

	if (!urls || !*urls || !search->id.size || search->id.size > MAX_ID_SIZE)
		return false;
	library = dlopen("libdebuginfod.so.1", RTLD_LAZY); /* for good: it cannot be unloaded */
	if (!library)
		return false;
	begin = dlsym(library, "debuginfod_begin");
	find = dlsym(library, "debuginfod_find_debuginfo");
	end = dlsym(library, "debuginfod_end");
	client = begin && find && end ? begin() : NULL;
	if (!client)
		return false;
	fd = find(client, search->id.bytes, (int)search->id.size, &path);
	end(client);
	if (fd < 0)
		return false;
	close(fd);
	found = search__try(search, "%s", path);
	free(path);
	return found;
}

bool find_debug_file(const struct debug_paths *paths, struct build_id id, struct elf_file *file)
{
	struct search search = { .paths = paths, .id = id, .best = file };

	return search__by_id(&search) || search__on_servers(&search);
}

static bool program__find_debug_file(struct program *program)
{
	const char *root = program->paths.symfs ?: "";
	const char *recorded = program->recorded_path;
	struct search search = {
		.paths = &program->paths,
		.id = program->main.build_id,
		.best = &program->debug,
	};

	search.link = dwelf_elf_gnu_debuglink(program->main.elf, &search.link_crc);
	/* What was read may be a stripped copy from a cache, while the real file is whole. */
	return search__by_id(&search) || search__by_link(&search, "", program->main.path) ||
	       search__by_link(&search, root, recorded) ||
	       (search.id.size && search__try(&search, "%s%s", root, recorded)) ||
	       search__on_servers(&search);
}

const struct elf_file *program__file_with(struct program *program,
					  bool (*has)(const struct elf_file *file))
{
	if (has(&program->main))
		return &program->main;
	if (has(&program->original))
		return &program->original;
	if (!program->debug_file_sought && program->main.elf) {
		program->debug_file_sought = true;
		program__find_debug_file(program);
	}
	return has(&program->debug) ? &program->debug : NULL;
}

// SPDX-License-Identifier: GPL-2.0
/* Asking for a program's debug files: of the finder, and then of debuginfod servers. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "cs-etm-tool/files.h"
#include "cs-etm-tool/symbols/internal.h"

/* libdebuginfod brings in curl and a TLS library: several milliseconds that few runs need. */
static char *download(struct build_id id)
{
	int (*find)(void *client, const unsigned char *id, int id_size, char **path);
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library, *client, *(*begin)(void);
	void (*end)(void *client);
	char *path = NULL;
	int fd;

	if (!urls || !*urls || !id.size || id.size > MAX_BUILD_ID_SIZE)
		return NULL;
	library = dlopen("libdebuginfod.so.1", RTLD_LAZY); /* for good: it cannot be unloaded */
	if (!library)
		return NULL;
	begin = dlsym(library, "debuginfod_begin");
	find = dlsym(library, "debuginfod_find_debuginfo");
	end = dlsym(library, "debuginfod_end");
	client = begin && find && end ? begin() : NULL;
	if (!client)
		return NULL;
	fd = find(client, id.bytes, (int)id.size, &path);
	end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}

static struct cs_etm_finder *new_finder(const struct debug_paths *paths)
{
	return files__new_finder(&(struct cs_etm_recording_opts){
		.symfs = paths->symfs, .buildid_dir = paths->buildid_dir });
}

static bool find_wanted(const struct debug_paths *paths, struct debug_wanted wanted,
			struct elf_file *file)
{
	struct cs_etm_finder *finder = new_finder(paths);
	bool found = finder && finder__find_debug_file(finder, &wanted, file);
	char *downloaded = finder && !found ? download(wanted.id) : NULL;

	wanted.download = downloaded;
	if (downloaded)
		found = finder__find_debug_file(finder, &wanted, file);
	free(downloaded);
	cs_etm_finder__delete(finder);
	return found;
}

bool find_debug_file(const struct debug_paths *paths, struct build_id id, struct elf_file *file)
{
	return find_wanted(paths, (struct debug_wanted){ .id = id }, file);
}

static void program__find_debug_file(struct program *program)
{
	struct debug_wanted wanted = { .id = program->main.build_id,
				       .found_at = program->main.path,
				       .recorded_path = program->recorded_path };

	wanted.link = dwelf_elf_gnu_debuglink(program->main.elf, &wanted.link_crc);
	find_wanted(&program->paths, wanted, &program->debug);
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

bool program__find_companion(struct program *program, const char *recorded_path,
			     accept_elf_fn accept, void *context, struct elf_file *file)
{
	const char *path = program__path(program);
	const char *const neighbours[] = { path, program->original.path ?: path,
					   program->debug.path, NULL };
	struct cs_etm_finder *finder = new_finder(&program->paths);
	bool found = finder && finder__find_companion(finder, recorded_path, neighbours, accept,
						      context, file);

	cs_etm_finder__delete(finder);
	return found;
}

const struct file *find_perf_map(const struct debug_paths *paths, int32_t pid)
{
	struct cs_etm_finder *finder = new_finder(paths);
	const struct file *file = finder ? finder__find_perf_map(finder, pid) : NULL;

	cs_etm_finder__delete(finder);
	return file;
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/debug-search.h"

#include <stdio.h>
#include <zlib.h>

#include "cs-etm-input/images/search.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct debug_search {
	struct search search;
	struct elf_file *best;
	const struct debug_wanted *wanted;
	accept_elf_fn accept;
	void *context;
};

static bool is_wanted(const struct debug_wanted *wanted, const struct elf_file *file)
{
	if (wanted->id.size && file->build_id.size)
		return !build_id__differs(wanted->id, file->build_id);
	return wanted->link && crc32_z(0, file->bytes, file->size) == wanted->link_crc;
}

static int take_debug_file(struct search *search, struct file *loaded)
{
	const struct debug_search *debug = container_of(search, struct debug_search, search);
	struct elf_file file;
	int err = elf_file__open(&file, search->finder->loader, loaded->path);
	bool has_lines;

	if (err)
		return err;
	has_lines = elf_file__has_lines(&file);
	if (file.header.e_type == ET_CORE || !is_wanted(debug->wanted, &file) ||
	    (!has_lines && (debug->best->elf || !elf_file__has_symtab(&file)))) {
		elf_file__close(&file);
		return -ENOEXEC;
	}
	elf_file__close(debug->best);
	*debug->best = file;
	return has_lines ? 0 : -ENOEXEC;
}

static void search__try_debug_id(struct search *search)
{
	const char *symfs = search->finder->symfs, *cache = search->finder->host_cache;
	char id[BUILD_ID_TEXT_SIZE];
	const char *rest = id + 2;

	if (!build_id__spell(search->id, search->id.size, id))
		return;
	if (*symfs) {
		search__try(search, GUESSED, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", symfs, id,
			    rest);
		search__try(search, GUESSED, "%s/.build-id/%.2s/%s.debug", symfs, id, rest);
		search__try(search, GUESSED, "%s/.debug/.build-id/%.2s/%s/debug", symfs, id, rest);
	}
	search__try(search, GUESSED, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, rest);
	if (cache) {
		search__try(search, GUESSED, "%s/.build-id/%.2s/%s/debug", cache, id, rest);
		search__try(search, GUESSED, "%s/.build-id/%.2s/%s/elf", cache, id, rest);
	}
}

static int directory_length(const char *path)
{
	return (int)(basename(path) - path);
}

/* Looks where debuggers do for a program at @path, in the file system that starts at @root. */
static void search__try_debug_link(struct search *search, const char *link, const char *root,
				   const char *path)
{
	int length = path ? directory_length(path) : 0;

	if (!link || !path)
		return;
	search__try(search, POSSIBLE, "%s%.*s%s", root, length, path, link);
	search__try(search, POSSIBLE, "%s%.*s.debug/%s", root, length, path, link);
	search__try(search, POSSIBLE, "%s" DEBUG_ROOT "/%.*s%s", root, length, path, link);
}

bool finder__find_debug_file(struct cs_etm_finder *finder, const struct debug_wanted *wanted,
			     struct elf_file *best)
{
	struct debug_search debug = {
		.search = { finder, wanted->id, take_debug_file, .result = -ENOENT },
		.best = best,
		.wanted = wanted,
	};
	struct search *search = &debug.search;

	if (wanted->download) {
		search__try(search, GUESSED, "%s", wanted->download);
		return !search->result;
	}
	search__try_debug_id(search);
	search__try_debug_link(search, wanted->link, "", wanted->found_at);
	search__try_debug_link(search, wanted->link, finder->symfs, wanted->recorded_path);
	/* What was read may be a stripped copy from a cache, while the real file is whole. */
	if (wanted->recorded_path)
		search__try(search, GUESSED, "%s%s", finder->symfs, wanted->recorded_path);
	return !search->result;
}

static int take_companion(struct search *search, struct file *loaded)
{
	const struct debug_search *debug = container_of(search, struct debug_search, search);
	int err = elf_file__open(debug->best, search->finder->loader, loaded->path);

	if (err || debug->accept(debug->best, debug->context))
		return err;
	elf_file__close(debug->best);
	return -ENOEXEC;
}

bool finder__find_companion(struct cs_etm_finder *finder, const char *recorded_path,
			    const char *const *neighbours, accept_elf_fn accept, void *context,
			    struct elf_file *file)
{
	struct debug_search debug = {
		.search = { .finder = finder, .take = take_companion, .result = -ENOENT },
		.best = file,
		.accept = accept,
		.context = context,
	};

	if (*finder->symfs)
		search__try(&debug.search, POSSIBLE, "%s/%s", finder->symfs, recorded_path);
	search__try(&debug.search, POSSIBLE, "%s", recorded_path);
	for (; *neighbours; neighbours++)
		search__try(&debug.search, POSSIBLE, "%.*s%s", directory_length(*neighbours),
			    *neighbours, basename(recorded_path));
	return !debug.search.result;
}

static int take_log(struct search *search, struct file *file)
{
	(void)search;
	file->grows = true;
	return 0;
}

/* What a live process's own namespace calls it: the last of the numbers on its line NSpid. */
static long inner_pid(int32_t pid)
{
	char line[PATH_MAX];
	long inner = pid;
	FILE *status;

	format_path(line, "/proc/%d/status", pid);
	status = fopen(line, "re");
	if (!status)
		return pid;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
			inner = strtol(strrchr(line, '\t'), NULL, 10);
	fclose(status);
	return inner;
}

const struct file *finder__find_perf_map(struct cs_etm_finder *finder, int32_t pid)
{
	struct search search = { .finder = finder, .take = take_log, .result = -ENOENT };

	if (*finder->symfs)
		search__try(&search, POSSIBLE, "%s/perf-%d.map", finder->symfs, pid);
	else
		search__try(&search, POSSIBLE, "/proc/%d/root/tmp/perf-%ld.map", pid,
			    inner_pid(pid));
	search__try(&search, POSSIBLE, "%s/tmp/perf-%d.map", finder->symfs, pid);
	return search.result ? NULL : loader__find(finder->loader, search.found_at);
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/finder.h"

#include <dirent.h>
#include <fts.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "cs-etm-input/images/elf-code.h"
#include "cs-etm-input/images/kcore.h"
#include "cs-etm-input/images/loader.h"
#include "cs-etm-input/images/module.h"

#define BUILD_ID_TEXT_SIZE (2 * CS_ETM_MAX_BUILD_ID + 1)

struct image_finder {
	char *symfs; /* "" if there is none */
	char *cache, *vmlinux, *release, *recorded_kcore;
	char *kernel_kcore; /* the one that served the kernel, and so may serve its modules */
	ARRAY(char *) named;
	struct cs_etm_loader *loader;
};

/* The search for one binary. Once it is over, trying another place does nothing. */
struct search {
	struct image_finder *finder;
	const struct cs_etm_binary *binary;
	struct cs_etm_image *image;
	int result; /* -ENOENT or -ESTALE for as long as it goes on */
};

/* What it means if a file turns out to be another build, or cut short. */
enum place {
	EXPECTED, /* the binary should have been here, so the user is told */
	GUESSED,  /* nothing; and without a build ID to check, such a place is not tried */
};

__attribute__((format(printf, 2, 3))) static bool format_path(char *path, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return length > 0 && length < PATH_MAX;
}

static bool search__is_over(const struct search *search)
{
	return search->result != -ENOENT && search->result != -ESTALE;
}

/* Takes the outcome, @err, of filling @code from @path, and frees @code. */
static void search__deliver(struct search *search, int err, struct found_code *code,
			    const char *path)
{
	err = loader__deliver(search->finder->loader, err, code, path, search->image);
	if (err != -ENOENT && err != -ESTALE)
		search->result = err;
}

static void search__try_file(struct search *search, enum place place, const char *path)
{
	int err;

	if (search__is_over(search) || (place == GUESSED && !search->binary->build_id_size))
		return;
	err = loader__load_elf(search->finder->loader, search->binary, path, search->image);
	if (err != -ENOENT && err != -ESTALE && err != -ENODATA) {
		search->result = err;
	} else if (err != -ENOENT && place == EXPECTED && search->result == -ENOENT) {
		/* A cut copy is named, but the binary still counts as missing. */
		err = err == -ENODATA ? -ENOENT : err;
		search->result = cs_etm_image__set_path(search->image, path) ?: err;
	}
}

#define search__try(search, place, ...)                         \
	do {                                                    \
		char path_[PATH_MAX];                           \
                                                                \
		if (format_path(path_, __VA_ARGS__))            \
			search__try_file(search, place, path_); \
	} while (0)

static bool has_name_of(const char *path, const struct cs_etm_binary *binary)
{
	switch (binary->kind) {
	case CS_ETM_BINARY_KERNEL:
		return !binary->guest && !strncmp(basename(path), "vmlinux", strlen("vmlinux"));
	case CS_ETM_BINARY_MODULE:
		return is_same_module(path, binary->path);
	default:
		return !strcmp(basename(path), basename(binary->path));
	}
}

static void search__try_named(struct search *search)
{
	array_for_each(path, &search->finder->named)
		search__try_file(search, has_name_of(*path, search->binary) ? EXPECTED : GUESSED,
				 *path);
}

/* Spells the build ID with @size bytes. False if that would drop more than padding. */
static bool spell_build_id(const struct cs_etm_binary *binary, size_t size, char *text)
{
	for (size_t i = size; i < binary->build_id_size; i++)
		if (binary->build_id[i])
			return false;
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x",
			 i < binary->build_id_size ? binary->build_id[i] : 0);
	return size && binary->build_id_size;
}

static void search__try_cache(struct search *search)
{
	/* An entry is a directory with one of these files or, from older perfs, the file itself. */
	static const char *const files[] = { "/elf", "/vdso", "" };
	const struct cs_etm_binary *binary = search->binary;
	/* The cache and the recording may differ on whether a short ID is padded. */
	const size_t sizes[] = { binary->build_id_size, CS_ETM_MAX_BUILD_ID, 16, 8 };
	const char *cache = search->finder->cache, *slash = binary->path[0] == '/' ? "" : "/";
	char id[BUILD_ID_TEXT_SIZE];

	for (size_t i = 0; cache && i < ARRAY_SIZE(sizes); i++) {
		if ((i && sizes[i] == sizes[0]) || !spell_build_id(binary, sizes[i], id))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(files); j++) {
			search__try(search, EXPECTED, "%s/.build-id/%.2s/%s%s", cache, id, id + 2,
				    files[j]);
			/* Those are links, which a copy of the cache may have lost. */
			search__try(search, EXPECTED, "%s%s%s/%s%s", cache, slash, binary->path, id,
				    files[j]);
		}
	}
}

static void search__try_recorded_path(struct search *search)
{
	const char *symfs = search->finder->symfs, *path = search->binary->path;
	const char *deleted = strstr(path, " (deleted)");

	/* Such as [heap] and //anon. */
	if (path[0] == '[' || !strncmp(path, "//", 2))
		return;
	search__try(search, EXPECTED, "%s%s%s", symfs, *symfs && *path != '/' ? "/" : "", path);
	if (deleted)
		search__try(search, GUESSED, "%s%.*s", symfs, (int)(deleted - path), path);
	if (*symfs)
		search__try(search, GUESSED, "%s/%s", symfs, basename(path));
}

/* On the traced machine itself, our vdso is the traced program's. */
static void search__try_own_vdso(struct search *search)
{
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct found_code code = {};
	int err;

	if (search__is_over(search) || !vdso || !search->binary->build_id_size ||
	    strcmp(search->binary->path, "[vdso]") != 0)
		return;
	err = elf_code__load(&code, search->binary, (const uint8_t *)vdso,
			     vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
	search__deliver(search, err, &code, "[vdso]");
}

static void search__try_kcore(struct search *search, const char *path)
{
	struct image_finder *finder = search->finder;
	struct found_code code = {};
	int err;

	if (search__is_over(search) || !path || search->binary->guest)
		return;
	err = kcore__load(&code, search->binary, path, path == finder->recorded_kcore);
	if (!err && !finder->kernel_kcore && path != finder->recorded_kcore) {
		finder->kernel_kcore = strdup(path);
		err = finder->kernel_kcore ? 0 : -ENOMEM;
	}
	search__deliver(search, err, &code, path);
}

/* `perf buildid-cache --kcore` keeps a directory, named by its date, for each boot of a build. */
static void search__try_cached_kcores(struct search *search)
{
	char id[BUILD_ID_TEXT_SIZE], parent[PATH_MAX], path[PATH_MAX];
	struct dirent **entries;
	int nr;

	if (!search->finder->cache ||
	    !spell_build_id(search->binary, search->binary->build_id_size, id) ||
	    !format_path(parent, "%s/[kernel.kcore]/%s", search->finder->cache, id))
		return;
	nr = scandir(parent, &entries, NULL, alphasort);
	if (nr < 0)
		return;
	while (nr--) {
		if (entries[nr]->d_name[0] != '.' &&
		    format_path(path, "%s/%s/kcore", parent, entries[nr]->d_name))
			search__try_kcore(search, path);
		free(entries[nr]);
	}
	free((void *)entries);
}

static void search__try_installed_kernels(struct search *search)
{
	static const struct {
		const char *before, *after; /* the release */
	} places[] = {
		{ "/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	};
	const char *symfs = search->finder->symfs, *release = search->finder->release;

	for (size_t i = 0; release && i < ARRAY_SIZE(places); i++)
		search__try(search, EXPECTED, "%s%s%s%s", symfs, places[i].before, release,
			    places[i].after);
	search__try(search, EXPECTED, "%s/vmlinux", *symfs ? symfs : ".");
	search__try(search, EXPECTED, "%s/boot/vmlinux", symfs);
}

static void search__find_kernel(struct search *search)
{
	const struct image_finder *finder = search->finder;
	const struct cs_etm_binary *binary = search->binary;
	enum place place = binary->guest ? GUESSED : EXPECTED;

	search__try_kcore(search, finder->recorded_kcore);
	if (finder->vmlinux) {
		search__try_file(search, place, finder->vmlinux);
		if (*finder->symfs)
			search__try(search, place, "%s/%s", finder->symfs, finder->vmlinux);
	}
	search__try_named(search);
	/* With nothing to check it by, no other kernel stands in for the one that was asked for. */
	if (!binary->build_id_size && (finder->vmlinux || binary->guest))
		return;
	search__try_cached_kcores(search);
	if (!search__is_over(search) && !*finder->symfs && is_running_kernel(binary))
		search__try_kcore(search, "/proc/kcore");
	search__try_cache(search);
	if (!binary->guest)
		search__try_installed_kernels(search);
}

static void search__try_installed_modules(struct search *search)
{
	const struct image_finder *finder = search->finder;
	char root[PATH_MAX], *roots[] = { root, NULL };
	const FTSENT *entry;
	FTS *tree;

	if (search__is_over(search) || !finder->release || search->binary->guest ||
	    !format_path(root, "%s/lib/modules/%s", finder->symfs, finder->release))
		return;
	tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (!tree)
		return;
	while (!search__is_over(search) && (entry = fts_read(tree)))
		if (is_module_path(entry->fts_name) && has_name_of(entry->fts_name, search->binary))
			search__try_file(search, EXPECTED, entry->fts_path);
	fts_close(tree);
}

static void search__find_module(struct search *search)
{
	search__try_kcore(search, search->finder->recorded_kcore);
	search__try_kcore(search, search->finder->kernel_kcore);
	if (search->binary->kind == CS_ETM_BINARY_KSYMBOL)
		return;
	search__try_named(search);
	search__try_cache(search);
	search__try_recorded_path(search);
	search__try_installed_modules(search);
}

static void search__find_dump(struct search *search)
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

int image_finder__open(void *context, const struct cs_etm_binary *binary,
		       struct cs_etm_image *image)
{
	struct search search = { context, binary, image, -ENOENT };

	if (binary->kind == CS_ETM_BINARY_FILE) {
		search__try_named(&search);
		search__try_cache(&search);
		search__try_recorded_path(&search);
		search__try_own_vdso(&search);
	} else if (binary->kind == CS_ETM_BINARY_KERNEL) {
		search__find_kernel(&search);
	} else if (binary->kind == CS_ETM_BINARY_MODULE && binary->path[0] == '/' &&
		   !binary->build_id_size && !is_module_path(binary->path)) {
		search__find_dump(&search);
	} else {
		search__find_module(&search);
	}
	return search.result;
}

/* Sets @copy to @text and @suffix, or leaves it NULL if @text is. False if memory ran out. */
static bool keep(char **copy, const char *text, const char *suffix)
{
	if (!text || asprintf(copy, "%s%s", text, suffix) >= 0)
		return true;
	*copy = NULL;
	return false;
}

/* As in perf. PERF_BUILDID_DIR is how `perf cs-etm` passes on perf's own choice. */
static bool image_finder__choose_cache(struct image_finder *finder, const char *given)
{
	const char *from_perf = getenv("PERF_BUILDID_DIR");

	if (given)
		return keep(&finder->cache, given, "");
	if (*finder->symfs)
		return keep(&finder->cache, finder->symfs, "/.debug");
	if (from_perf && *from_perf)
		return keep(&finder->cache, from_perf, "");
	return keep(&finder->cache, getenv("HOME"), "/.debug");
}

int image_finder__new(const struct cs_etm_recording_opts *opts, const struct image_hints *hints,
		      struct image_finder **result)
{
	struct image_finder *finder = calloc(1, sizeof(*finder));
	bool ok = finder && !cs_etm_loader__new(&finder->loader) &&
		  keep(&finder->symfs, opts->symfs ?: "", "") &&
		  keep(&finder->vmlinux, opts->vmlinux, "") &&
		  keep(&finder->release, hints ? hints->release : NULL, "") &&
		  keep(&finder->recorded_kcore, hints ? hints->directory : NULL,
		       "/kcore_dir/kcore") &&
		  image_finder__choose_cache(finder, opts->buildid_dir);

	for (const char *const *path = opts->binaries; ok && path && *path; path++) {
		ok = !array__push(&finder->named, NULL);
		ok = ok && keep(array__last(&finder->named), *path, "");
	}
	if (!ok) {
		image_finder__delete(finder);
		return -ENOMEM;
	}
	*result = finder;
	return 0;
}

void image_finder__delete(struct image_finder *finder)
{
	if (!finder)
		return;
	cs_etm_loader__delete(finder->loader);
	array_for_each(path, &finder->named)
		free(*path);
	array__free(&finder->named);
	free(finder->symfs);
	free(finder->cache);
	free(finder->vmlinux);
	free(finder->release);
	free(finder->recorded_kcore);
	free(finder->kernel_kcore);
	free(finder);
}

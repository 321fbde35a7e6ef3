// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/places.h"

#include <dirent.h>
#include <fts.h>

#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/module.h"
#include "cs-etm-input/kernel/boot-image.h"
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-input/kernel/kcore.h"

struct around_release {
	const char *before, *after;
};

static void search__try_each(struct search *search, const struct around_release *places, size_t nr)
{
	const char *symfs = search->finder->symfs, *release = search->finder->release;

	for (size_t i = 0; release && i < nr; i++)
		search__try(search, EXPECTED, "%s%s%s%s", symfs, places[i].before, release,
			    places[i].after);
}

void search__try_installed_kernels(struct search *search)
{
	static const struct around_release places[] = {
		{ "/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", "" },	       /* Debian, Ubuntu */
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" }, /* Fedora, Red Hat */
		{ "/lib/modules/", "/build/vmlinux" },	       /* Arch, or built here */
		{ "/lib/modules/", "/vmlinux" },
		{ "/usr/lib/modules/", "/vmlinux.xz" }, /* SUSE */
		{ "/boot/vmlinux-", ".gz" },
		{ "/boot/vmlinux-", ".xz" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
	};
	const char *symfs = search->finder->symfs;

	search__try_each(search, places, ARRAY_SIZE(places));
	search__try(search, EXPECTED, "%s/vmlinux", *symfs ? symfs : ".");
	search__try(search, EXPECTED, "%s/boot/vmlinux", symfs);
}

static void search__try_boot_images(struct search *search)
{
	static const struct around_release places[] = {
		{ "/boot/vmlinuz-", "" },
		{ "/boot/Image-", "" },
		{ "/lib/modules/", "/vmlinuz" },
	};
	static const char *const unversioned[] = { "Image", "Image.gz", "vmlinuz" };

	search__try_each(search, places, ARRAY_SIZE(places));
	for (size_t i = 0; i < ARRAY_SIZE(unversioned); i++)
		search__try(search, GUESSED, "%s/boot/%s", search->finder->symfs, unversioned[i]);
}

static void search__try_named_kernel(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
	bool guest = search->binary->guest;
	struct kernel_files *files = loader__kernel_files(finder->loader);

	search__try(search, guest ? GUESSED : EXPECTED, "%s", finder->vmlinux);
	if (*finder->symfs)
		search__try(search, guest ? GUESSED : EXPECTED, "%s/%s", finder->symfs,
			    finder->vmlinux);
	if (files && !guest && search->result)
		files->named_error = search->result;
}

/* With nothing to check it by, no other kernel stands in for the one that was asked for. */
static bool may_look_further(const struct search *search)
{
	return search->binary->build_id_size ||
	       (!search->finder->vmlinux && !search->binary->guest);
}

void search__try_kernel_places(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
	char id[BUILD_ID_TEXT_SIZE];

	if (search->binary->guest && finder->guest_vmlinux)
		search__try(search, EXPECTED, "%s", finder->guest_vmlinux);
	if (finder->vmlinux)
		search__try_named_kernel(search);
	search__try_named(search);
	if (!may_look_further(search))
		return;
	search__try_cache(search);
	if (build_id__spell(search->id, search->id.size, id))
		search__try(search, POSSIBLE, "%s/usr/lib/debug/.build-id/%.2s/%s.debug",
			    finder->symfs, id, id + 2);
	if (search->binary->guest)
		return;
	search__try_installed_kernels(search);
	search__try_boot_images(search);
}

static void search__try_installed_modules(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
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
		if (is_module_path(entry->fts_name) &&
		    is_same_module(entry->fts_name, search->binary->path))
			search__try(search, EXPECTED, "%s", entry->fts_path);
	fts_close(tree);
}

void search__try_module_places(struct search *search)
{
	search__try_named(search);
	search__try_cache(search);
	search__try_recorded_path(search);
	search__try_installed_modules(search);
}

/* Returns as kcore__load() does. */
static int try_kcore(const struct search *search, struct found_code *code, const char *kcore,
		     char *path)
{
	struct cs_etm_finder *finder = search->finder;
	int err = -ENOENT;

	if (kcore && (kcore == path || format_path(path, "%s", kcore)))
		err = kcore__load(code, finder->loader, search->binary, path,
				  kcore == finder->recorded_kcore);
	if (err)
		found_code__free(code);
	return err == -ENOMEM || !err ? err : -ENOENT;
}

/* `perf buildid-cache --kcore` keeps a directory, named by its date, for each boot of a build. */
static int try_cached_kcores(const struct search *search, struct found_code *code, char *path)
{
	char id[BUILD_ID_TEXT_SIZE], parent[PATH_MAX];
	struct dirent **entries;
	int nr, err = -ENOENT;

	if (!search->finder->cache || !build_id__spell(search->id, search->id.size, id) ||
	    !format_path(parent, "%s/[kernel.kcore]/%s", search->finder->cache, id))
		return err;
	nr = scandir(parent, &entries, NULL, alphasort);
	if (nr < 0)
		return err;
	while (nr--) {
		if (err == -ENOENT && entries[nr]->d_name[0] != '.' &&
		    format_path(path, "%s/%s/kcore", parent, entries[nr]->d_name))
			err = try_kcore(search, code, path, path);
		free(entries[nr]);
	}
	free((void *)entries);
	return err;
}

int search__find_in_kcore(const struct search *search, struct found_code *code, char *path)
{
	struct cs_etm_finder *finder = search->finder;
	int err;

	if (search->binary->guest)
		return -ENOENT;
	err = try_kcore(search, code, finder->recorded_kcore, path);
	if (err != -ENOENT)
		return err;
	if (search->binary->kind != CS_ETM_BINARY_KERNEL)
		return try_kcore(search, code, finder->kernel_kcore, path);
	err = try_cached_kcores(search, code, path);
	if (err == -ENOENT && !*finder->symfs && is_running_kernel(search->binary))
		err = try_kcore(search, code, "/proc/kcore", path);
	if (err || finder->kernel_kcore)
		return err;
	finder->kernel_kcore = strdup(path);
	return finder->kernel_kcore ? 0 : -ENOMEM;
}

struct name_search {
	struct cs_etm_loader *loader;
	const struct blob *image;
	struct kallsyms *found;
};

#define try_names(names, ...)                                                              \
	do {                                                                               \
		char path_[PATH_MAX];                                                      \
                                                                                           \
		if (!(names)->found && format_path(path_, __VA_ARGS__))                    \
			name_search__try(names, loader__kallsyms((names)->loader, path_)); \
	} while (0)

static void name_search__try(struct name_search *names, struct kallsyms *list)
{
	uint64_t start;

	if (list && boot_image__find_start(names->image, list, &start))
		names->found = list;
}

static struct kallsyms *cached_names(const struct cs_etm_finder *finder, struct build_id kernel)
{
	char id[BUILD_ID_TEXT_SIZE], path[PATH_MAX];

	if (!finder->cache || !build_id__spell(kernel, kernel.size, id) ||
	    !format_path(path, "%s/[kernel.kallsyms]/%s/kallsyms", finder->cache, id))
		return NULL;
	return loader__kallsyms(finder->loader, path);
}

struct kallsyms *search__find_cached_names(const struct search *search)
{
	const struct cs_etm_binary *peer;

	for (size_t i = 0; search->image && (peer = cs_etm_image__peer(search->image, i)); i++)
		if (peer->kind == CS_ETM_BINARY_KERNEL && peer->guest == search->binary->guest)
			return cached_names(search->finder, recorded_build_id(peer));
	return NULL;
}

struct kallsyms *search__find_names(const struct search *search, const struct blob *image,
				    const char *path)
{
	const struct cs_etm_finder *finder = search->finder;
	struct name_search names = { finder->loader, image, NULL };
	int directory = (int)(basename(path) - path);

	if (finder->recorded_kcore)
		name_search__try(&names,
				 loader__kallsyms_beside(names.loader, finder->recorded_kcore));
	try_names(&names, "%.*sSystem.map%s", directory, path, strchr(basename(path), '-') ?: "");
	try_names(&names, "%.*skallsyms", directory, path);
	/* A build leaves its Image in arch/arm64/boot. */
	if (strstr(path, "arch/arm64/boot/"))
		try_names(&names, "%.*s../../../System.map", directory, path);
	if (!names.found)
		name_search__try(&names, cached_names(finder, search->id));
	if (finder->release) {
		try_names(&names, "%s/boot/System.map-%s", finder->symfs, finder->release);
		try_names(&names, "%s/usr/lib/debug/boot/System.map-%s", finder->symfs,
			  finder->release);
	}
	if (!names.found && is_running_kernel(search->binary))
		try_names(&names, "/proc/kallsyms");
	return names.found;
}

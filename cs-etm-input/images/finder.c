// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/finder.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "cs-etm-input/images/file-check.h"
#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/program-search.h"

static void search__find_code(struct search *search)
{
	if (search->binary->kind == CS_ETM_BINARY_FILE)
		search__find_program(search);
	else
		search__find_kernel_code(search);
}

/* Tells the image which file the search ended with. */
static int search__finish(const struct search *search)
{
	if (search->found_at[0] && cs_etm_image__set_path(search->image, search->found_at))
		return -ENOMEM;
	return search->result;
}

int cs_etm_finder__open(void *finder, const struct cs_etm_binary *binary,
			struct cs_etm_image *image)
{
	struct search search;

	search__init(&search, finder, binary, image);
	search__find_code(&search);
	if (!search.result)
		cs_etm_image__set_check(image, finder__check(finder, binary, search.found_at));
	return search__finish(&search);
}

int finder__locate(struct cs_etm_finder *finder, const struct cs_etm_binary *binary, char *path)
{
	struct search search;

	search__init(&search, finder, binary, NULL);
	search__find_code(&search);
	memcpy(path, search.found_at, PATH_MAX);
	return search.result;
}

int cs_etm_loader__load(struct cs_etm_loader *loader, const struct cs_etm_binary *binary,
			const char *path, struct cs_etm_image *image)
{
	struct cs_etm_finder finder = { .loader = loader, .symfs = "" };
	struct search search;

	search__init(&search, &finder, binary, image);
	if (binary->kind != CS_ETM_BINARY_FILE)
		search__try_kernel_file(&search, path);
	else
		search__try(&search, EXPECTED, "%s", path);
	if (search.result == -ENODATA)
		return -ENODATA;
	return search__is_over(&search) || search.result == -ESTALE ? search__finish(&search) :
								      -ENOENT;
}

/* Returns a copy of @text with @suffix, or NULL if @text is. A failure sets @err. */
static const char *finder__keep(struct cs_etm_finder *finder, const char *text, const char *suffix,
				int *err)
{
	char *copy;

	if (!text)
		return NULL;
	if (array__reserve(&finder->strings, 1) || asprintf(&copy, "%s%s", text, suffix) < 0) {
		*err = -ENOMEM;
		return NULL;
	}
	finder->strings.items[finder->strings.nr++] = copy;
	return copy;
}

/* As in perf. PERF_BUILDID_DIR is how `perf cs-etm` passes on perf's own choice. */
static int finder__choose_cache(struct cs_etm_finder *finder, const struct cs_etm_finder_opts *opts)
{
	const char *given = opts->buildid_dir ?: getenv("PERF_BUILDID_DIR");
	int err = 0;

	if (given && *given)
		finder->host_cache = finder__keep(finder, given, "", &err);
	else
		finder->host_cache = finder__keep(finder, getenv("HOME"), "/.debug", &err);
	finder->cache = finder->host_cache;
	if (!opts->buildid_dir && opts->symfs && *opts->symfs)
		finder->cache = finder__keep(finder, opts->symfs, "/.debug", &err);
	return err;
}

static int finder__init(struct cs_etm_finder *finder, const struct cs_etm_finder_opts *opts)
{
	int err = finder__choose_cache(finder, opts);
	struct utsname host;

	if (!err && !opts->loader)
		err = cs_etm_loader__new(&finder->own_loader);
	finder->loader = opts->loader ?: finder->own_loader;
	finder->symfs = finder__keep(finder, opts->symfs ?: "", "", &err);
	finder->vmlinux = finder__keep(finder, opts->vmlinux, "", &err);
	finder->guest_vmlinux = finder__keep(finder, opts->guest_vmlinux, "", &err);
	finder->release = finder__keep(finder, opts->release, "", &err);
	finder->recorded_kcore = finder__keep(finder, opts->kcore, "", &err);
	finder->ended = opts->ended;
	finder->same_host =
		!opts->hostname || (!uname(&host) && !strcmp(host.nodename, opts->hostname));
	for (const char *const *path = opts->binaries; !err && path && *path; path++)
		if (array__push(&finder->named, finder__keep(finder, *path, "", &err)))
			return -ENOMEM;
	return err;
}

int cs_etm_finder__new(const struct cs_etm_finder_opts *opts, struct cs_etm_finder **finder)
{
	struct cs_etm_finder_opts ours;
	int err = copy_opts(&ours, sizeof(ours), opts);

	*finder = err ? NULL : calloc(1, sizeof(**finder));
	if (!*finder)
		return err ?: -ENOMEM;
	err = finder__init(*finder, &ours);
	if (err) {
		cs_etm_finder__delete(*finder);
		*finder = NULL;
	}
	return err;
}

void cs_etm_finder__delete(struct cs_etm_finder *finder)
{
	if (!finder)
		return;
	cs_etm_loader__delete(finder->own_loader);
	array_for_each(text, &finder->strings)
		free(*text);
	array__free(&finder->strings);
	array__free(&finder->named);
	free(finder->kernel_kcore);
	free(finder);
}

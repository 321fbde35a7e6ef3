// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/images/program-search.h"

#include <dirent.h>
#include <sys/utsname.h>

#include "cs-etm-base/jitdump.h"
#include "cs-etm-input/images/kernel-search.h"
#include "cs-etm-input/images/member.h"

/* While a process lives, /proc shows the files of its container. */
static void search__try_process_root(struct search *search, bool only_traced_inode)
{
	const struct cs_etm_binary *binary = search->binary;
	struct stat inside, outside;
	char path[PATH_MAX];

	if (search__is_over(search) || *search->finder->symfs || binary->pid <= 0 ||
	    binary->path[0] != '/' ||
	    !format_path(path, "/proc/%d/root%s", binary->pid, binary->path) || stat(path, &inside))
		return;
	if (!stat(binary->path, &outside) && inside.st_dev == outside.st_dev &&
	    inside.st_ino == outside.st_ino)
		return;
	if (!only_traced_inode || inside.st_ino == binary->inode)
		search__try(search, POSSIBLE, "%s", path);
}

/* Distributions agree with Linux only on the first two parts of a version. */
static bool is_release_of(const char *release, uint32_t version)
{
	char *rest;

	return strtoul(release, &rest, 10) == version >> 16 && *rest == '.' &&
	       strtoul(rest + 1, NULL, 10) == (uint8_t)(version >> 8);
}

static bool is_vdso_of(struct cs_etm_loader *loader, const char *path, const char *release)
{
	struct elf_file vdso = {};
	uint32_t version;
	bool is_arm;

	if (elf_file__open(&vdso, loader, path))
		return false;
	version = vdso_version(vdso.bytes, vdso.size);
	is_arm = elf_file__is_arm(&vdso);
	elf_file__close(&vdso);
	return is_arm && (!release || !version || is_release_of(release, version));
}

/* Without a build ID, the cache serves if only one of its vdsos can be meant. */
static void search__try_only_cached_vdso(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
	char path[PATH_MAX], fitting[PATH_MAX];
	const struct dirent *entry;
	unsigned int nr = 0;
	DIR *builds;

	if (search__is_over(search) || search->id.size || !finder->cache ||
	    !format_path(path, "%s/" VDSO, finder->cache))
		return;
	builds = opendir(path);
	if (!builds)
		return;
	while ((entry = readdir(builds)))
		if (format_path(path, "%s/" VDSO "/%s/vdso", finder->cache, entry->d_name) &&
		    is_vdso_of(finder->loader, path, finder->release)) {
			memcpy(fitting, path, sizeof(path));
			nr++;
		}
	closedir(builds);
	if (nr == 1)
		search__try(search, POSSIBLE, "%s", fitting);
}

static void search__find_vdso(struct search *search)
{
	const struct cs_etm_finder *finder = search->finder;
	struct utsname host;
	bool same_kernel =
		finder->release && !uname(&host) && !strcmp(host.release, finder->release);

	if (*finder->symfs)
		search__try(search, EXPECTED, "%s/" VDSO, finder->symfs);
	search->member = VDSO;
	if (finder->vmlinux)
		search__try(search, EXPECTED, "%s", finder->vmlinux);
	search->member = NULL;
	search__try(search, same_kernel ? POSSIBLE : GUESSED, OWN_VDSO);
	search->member = VDSO;
	search__try_installed_kernels(search);
	if (finder->release)
		search__try(search, POSSIBLE, "%s/boot/vmlinuz-%s", finder->symfs, finder->release);
	search->member = NULL;
	search__try_only_cached_vdso(search);
}

void search__find_program(struct search *search)
{
	const char *symfs = search->finder->symfs, *path = search->binary->path;

	if (search->binary->anonymous)
		return;
	search__try_named(search);
	search__try_cache(search);
	if (!strcmp(path, VDSO)) {
		search__find_vdso(search);
		return;
	}
	search__try_process_root(search, true);
	search__try_recorded_path(search);
	/* The PID in its name is check enough. */
	if (*symfs && is_jitdump_path(path))
		search__try(search, POSSIBLE, "%s/%s", symfs, basename(path));
	search__try_process_root(search, false);
}

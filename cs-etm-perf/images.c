// SPDX-License-Identifier: GPL-2.0
/*
 * Finds binaries where perf's dso layer looks for them. The session runs ahead of perf's maps, so
 * each gets a dso of its own. No symbols are loaded unless all else fails.
 */
#include "cs-etm-perf/module.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "util/build-id.h"
#include "util/data.h"
#include "util/dso.h"
#include "util/map.h"
#include "util/namespaces.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/vdso.h"

struct search {
	struct etm_module *etm;
	struct machine *machine;
	const struct cs_etm_binary *binary;
	struct cs_etm_image *image;
	struct dso *dso;
	int result;
};

/* Returns whether the search is over. The loader refuses other builds and architectures. */
static bool try_path(struct search *s, const char *path)
{
	int err = cs_etm_loader__load(s->etm->loader, s->binary, path, s->image);

	if (err == -ENODATA && s->result == -ENOENT)
		cs_etm_image__set_path(s->image, path);
	else if (err != -ENODATA && err != -ENOENT)
		s->result = err;
	return !err;
}

static bool try_type(struct search *s, enum dso_binary_type type)
{
	char path[PATH_MAX];

	return !dso__read_binary_type_filename(s->dso, type, s->machine->root_dir, path,
					       sizeof(path)) &&
	       try_path(s, path);
}

/* A process that still runs may see other files than we do. */
static bool try_namespace(struct search *s)
{
	struct nsinfo *nsi = nsinfo__new(s->binary->pid);
	struct nscookie cookie;
	bool found;
	char *path;

	if (!nsi)
		return false;
	dso__set_nsinfo(s->dso, nsi);
	nsinfo__mountns_enter(nsi, &cookie);
	found = try_type(s, DSO_BINARY_TYPE__SYSTEM_PATH_DSO);
	nsinfo__mountns_exit(&cookie);
	if (found)
		return true;

	path = dso__filename_with_chroot(s->dso, s->binary->path);
	found = path && try_path(s, path);
	free(path);
	return found;
}

/* Without a build ID, our own vdso serves only if we run the kernel that was traced. */
static bool try_own_vdso(struct search *s)
{
	const char *release = s->etm->perf->header.env.os_release;
	struct thread *thread;
	struct utsname host;
	struct dso *vdso;
	bool found;

	if (!release || uname(&host) || strcmp(release, host.release))
		return false;
	thread = machine__findnew_thread(s->machine, s->binary->pid, s->binary->pid);
	vdso = thread ? machine__findnew_vdso(s->machine, thread) : NULL;
	found = vdso && try_path(s, dso__long_name(vdso));
	dso__put(vdso);
	thread__put(thread);
	return found;
}

static bool find_file(struct search *s)
{
	if (try_type(s, DSO_BINARY_TYPE__BUILD_ID_CACHE))
		return true;
	if (is_vdso_map(s->binary->path))
		return try_own_vdso(s);
	return try_namespace(s) || try_type(s, DSO_BINARY_TYPE__SYSTEM_PATH_DSO);
}

static bool try_kcore_beside(struct search *s, const char *kallsyms)
{
	const char *slash = kallsyms ? strrchr(kallsyms, '/') : NULL;
	char path[PATH_MAX];

	if (!slash || strcmp(slash, "/kallsyms"))
		return false;
	scnprintf(path, sizeof(path), "%.*s/kcore", (int)(slash - kallsyms), kallsyms);
	return try_path(s, path);
}

static bool try_given_kcore(struct search *s)
{
	char *recorded = perf_data__kallsyms_name(s->etm->perf->data);
	bool found =
		try_kcore_beside(s, recorded) || try_kcore_beside(s, symbol_conf.kallsyms_name);

	free(recorded);
	return found;
}

/* Choosing among cached kcores and /proc/kcore takes the kernel's symbols, so perf does it. */
static bool try_other_kcore(struct search *s)
{
	struct map *map = machine__kernel_map(s->machine);

	return map && !map__load(map) && dso__is_kcore(map__dso(map)) &&
	       try_path(s, dso__long_name(map__dso(map)));
}

static bool try_vmlinux(struct search *s, const char *name)
{
	char path[PATH_MAX];

	if (name[0] == '/')
		return try_path(s, name);
	symbol__join_symfs(path, name);
	return try_path(s, path);
}

static bool find_vmlinux(struct search *s)
{
	char path[PATH_MAX];

	if (symbol_conf.vmlinux_name && !symbol_conf.ignore_vmlinux)
		return try_vmlinux(s, symbol_conf.vmlinux_name);
	if (!symbol_conf.ignore_vmlinux_buildid &&
	    __dso__build_id_filename(s->dso, path, sizeof(path), false, false) && try_path(s, path))
		return true;
	for (int i = 0; !symbol_conf.ignore_vmlinux && i < vmlinux_path__nr_entries; i++)
		if (try_vmlinux(s, vmlinux_path[i]))
			return true;
	return false;
}

static bool find_kernel_file(struct search *s)
{
	if (s->binary->kind == CS_ETM_BINARY_KERNEL)
		return find_vmlinux(s);
	return s->binary->kind == CS_ETM_BINARY_MODULE &&
	       (try_type(s, DSO_BINARY_TYPE__BUILD_ID_CACHE) ||
		try_type(s, DSO_BINARY_TYPE__SYSTEM_PATH_KMODULE));
}

static bool find_guest_kernel(struct search *s)
{
	const char *vmlinux = symbol_conf.default_guest_vmlinux_name;

	return try_type(s, DSO_BINARY_TYPE__BUILD_ID_CACHE) ||
	       (s->binary->kind == CS_ETM_BINARY_KERNEL && vmlinux && try_path(s, vmlinux));
}

/* A kcore comes first, as it holds the code as the kernel patched it. */
static bool find(struct search *s)
{
	if (s->binary->kind == CS_ETM_BINARY_FILE)
		return find_file(s);
	if (s->binary->guest)
		return find_guest_kernel(s);
	return try_given_kcore(s) || find_kernel_file(s) || try_other_kcore(s);
}

int etm_module__open_image(void *context, const struct cs_etm_binary *binary,
			   struct cs_etm_image *image)
{
	struct etm_module *etm = context;
	struct search search = {
		.etm = etm,
		.machine = &etm->perf->machines.host,
		.binary = binary,
		.image = image,
		.dso = dso__new(binary->path),
		.result = -ENOENT,
	};
	struct build_id id = {};

	if (!search.dso)
		return -ENOMEM;
	if (binary->build_id_size) {
		build_id__init(&id, binary->build_id, binary->build_id_size);
		dso__set_build_id(search.dso, &id);
	}
	if (!find(&search))
		pr_debug("cs-etm: found no code for %s\n", binary->path);
	dso__put(search.dso);
	return search.result;
}

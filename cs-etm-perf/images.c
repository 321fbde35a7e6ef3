// SPDX-License-Identifier: GPL-2.0
/* Has binaries found as the command finds them, but by perf's options. */
#include "cs-etm-perf/module.h"

#include <internal/lib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/build-id.h"
#include "util/data.h"
#include "util/intlist.h"
#include "util/symbol.h"

#define CHANGED " was changed while it was being read; run again, or work on a copy (--symfs)\n"

static const struct cs_etm_loader *watched;

/* Reading a mapping past the end of its file raises SIGBUS. */
static void on_bus_error(int number)
{
	const char *path;

	if (watched && cs_etm_loader__failure(watched, &path) == -ESTALE) {
		writen(STDERR_FILENO, "cs-etm: ", strlen("cs-etm: "));
		for (; *path; path++)
			writen(STDERR_FILENO, *path >= ' ' && *path <= '~' ? path : "?", 1);
		writen(STDERR_FILENO, CHANGED, strlen(CHANGED));
		_exit(EXIT_FAILURE);
	}
	signal(number, SIG_DFL);
	raise(number);
}

/* Fills in @path with the file @name in the directory of @neighbour, if that is there. */
static bool find_beside(char *path, const char *neighbour, const char *name)
{
	const char *slash = strrchr(neighbour, '/');

	scnprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - neighbour) : 0, neighbour,
		  name);
	return !access(path, F_OK);
}

static bool has_name(const char *path, const char *name)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return path && !strcmp(slash ? slash + 1 : path, name);
}

/* The one that was recorded, or else the one beside --kallsyms. */
static bool find_kcore(struct perf_data *data, char *path)
{
	const char *file = data->file.path, *kallsyms = symbol_conf.kallsyms_name;

	if ((has_name(file, "data") || has_name(file, "perf.data")) &&
	    find_beside(path, file, "kcore_dir/kcore"))
		return true;
	return has_name(kallsyms, "kallsyms") && find_beside(path, kallsyms, "kcore");
}

static uint64_t end_of_recording(struct perf_data *data)
{
	struct stat status;

	if (!data->path || !strcmp(data->path, "-") || stat(data->path, &status) ||
	    S_ISFIFO(status.st_mode))
		return 0;
	return status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec;
}

/* Not before it is needed, since a pipe's features come among its records. */
static int make_finder(struct etm_module *etm)
{
	char kcore[PATH_MAX];
	struct cs_etm_finder_opts opts = {
		.size = sizeof(opts),
		.loader = etm->loader,
		.symfs = symbol_conf.symfs,
		.buildid_dir = buildid_dir,
		.vmlinux = symbol_conf.vmlinux_name,
		.guest_vmlinux = symbol_conf.default_guest_vmlinux_name,
		.kcore = find_kcore(etm->perf->data, kcore) ? kcore : NULL,
		.release = etm->perf->header.env.os_release,
		.hostname = etm->perf->header.env.hostname,
		.ended = end_of_recording(etm->perf->data),
	};

	watched = etm->loader;
	signal(SIGBUS, on_bus_error);
	return cs_etm_finder__new(&opts, &etm->finder);
}

int etm_module__open_image(void *context, const struct cs_etm_binary *binary,
			   struct cs_etm_image *image)
{
	struct etm_module *etm = context;
	int err = etm->finder ? 0 : make_finder(etm);

	if (!err)
		err = cs_etm_finder__open(etm->finder, binary, image);
	/* Only then need samples be searched for JIT code. */
	if (!err && !etm->jitdumps && !etm->synth.inject && strstr(binary->path, "/jit-"))
		etm->jitdumps = intlist__new(NULL);
	return err;
}

int etm_module__check_images(struct etm_module *etm)
{
	const char *path;
	int err = cs_etm_loader__failure(etm->loader, &path);

	if (err == -ESTALE)
		pr_err("cs-etm: %s" CHANGED, path);
	else if (err)
		pr_err("cs-etm: cannot read %s: %s\n", path, strerror(-err));
	return err;
}

void etm_module__free_images(struct etm_module *etm)
{
	watched = NULL;
	etm_module__free_jitdumps(etm);
	cs_etm_finder__delete(etm->finder);
	cs_etm_loader__delete(etm->loader);
}

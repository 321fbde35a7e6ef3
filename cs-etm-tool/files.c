// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/files.h"

#include <signal.h>
#include <unistd.h>

#include "cs-etm-input/images/loader.h"
#include "cs-etm-tool/message.h"

#define CHANGED " was changed while it was being read; run again, or work on a copy (--symfs)"

static struct cs_etm_loader *loader;

static void write_text(const char *text)
{
	for (; *text; text++) {
		bool plain = *text == '\n' || (*text >= ' ' && *text <= '~');

		if (write(STDERR_FILENO, plain ? text : "?", 1) < 0)
			return;
	}
}

/* Reading a mapping past the end of its file raises SIGBUS. */
static void on_bus_error(int number)
{
	const char *path;

	/* NOLINTNEXTLINE(bugprone-signal-handler): it only calls stat() */
	if (loader && cs_etm_loader__failure(loader, &path) == -ESTALE) {
		write_text("cs-etm: ");
		write_text(path);
		write_text(CHANGED "\n");
		_exit(EXIT_FAILURE);
	}
	signal(number, SIG_DFL);
	raise(number);
}

struct cs_etm_loader *files__loader(void)
{
	if (loader)
		return loader;
	if (cs_etm_loader__new(&loader)) {
		message("out of memory");
		exit(EXIT_FAILURE);
	}
	signal(SIGBUS, on_bus_error);
	return loader;
}

struct cs_etm_finder *files__new_finder(const struct cs_etm_recording_opts *opts)
{
	struct cs_etm_finder_opts all = {
		.size = sizeof(all),
		.loader = files__loader(),
		.symfs = opts->symfs,
		.buildid_dir = opts->buildid_dir,
		.vmlinux = opts->vmlinux,
		.binaries = opts->binaries,
	};
	struct cs_etm_finder *finder;

	return cs_etm_finder__new(&all, &finder) ? NULL : finder;
}

bool files__have_read(const struct stat *status)
{
	return loader && loader__has_read(loader, status);
}

int files__check(void)
{
	static int err;
	const char *path;

	if (err || !loader)
		return err;
	err = cs_etm_loader__failure(loader, &path);
	if (err == -ESTALE)
		message("%s" CHANGED, path);
	else if (err)
		message("cannot read %s: %s", path, strerror(-err));
	return err;
}

void files__close(void)
{
	cs_etm_loader__delete(loader);
	loader = NULL;
}

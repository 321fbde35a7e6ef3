// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/locate.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "cs-etm-tool/profile/choice.h"
#include "cs-etm-tool/symbols/program.h"

/* Returns 1 if the file is the right build, and notes it; 0 if not; or -ENOMEM. */
__attribute__((format(printf, 2, 3))) static int try_file(struct profile_binary *binary,
							  const char *format, ...)
{
	struct cs_etm_binary candidate = binary->id;
	struct program *program;
	char path[PATH_MAX];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	candidate.state = CS_ETM_BINARY_FOUND;
	candidate.found_at = path;
	if ((size_t)length >= sizeof(path) ||
	    program__open_binary(&candidate, NULL, NULL, &program))
		return 0;
	program__close(program);
	return profile_binary__found_at(binary, path) ?: 1;
}

static int try_cache(struct profile_binary *binary, const char *directory)
{
	struct build_id_text id = build_id_text(binary->id.build_id, binary->id.build_id_size);
	const char *below = "";

	directory = directory ?: getenv("PERF_BUILDID_DIR");
	if (!directory) {
		directory = getenv("HOME");
		below = "/.debug";
	}
	if (!directory || !binary->id.build_id_size)
		return 0;
	return try_file(binary, "%s%s/.build-id/%.2s/%s/%s", directory, below, id.text, id.text + 2,
			strcmp(binary->id.path, "[vdso]") ? "elf" : "vdso");
}

int profile_binary__locate(struct profile_binary *binary, const struct cs_etm_recording_opts *opts)
{
	const struct cs_etm_binary *id = &binary->id;
	int found = 0;

	if (id->state == CS_ETM_BINARY_FOUND || id->kind == CS_ETM_BINARY_KSYMBOL ||
	    !profile_binary__ran(binary))
		return 0;
	if (id->kind == CS_ETM_BINARY_KERNEL && opts->vmlinux)
		found = try_file(binary, "%s", opts->vmlinux);
	found = found ?: try_cache(binary, opts->buildid_dir);
	if (!found && id->path[0] == '/')
		found = try_file(binary, "%s%s", opts->symfs ?: "", id->path);
	return found < 0 ? found : 0;
}

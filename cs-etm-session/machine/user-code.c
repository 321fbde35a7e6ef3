// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/machine/user-code.h"

#include <elf.h>
#include <stdio.h>

#include "cs-etm-base/jitdump.h"
#include "cs-etm-base/zip.h"

static bool is_anonymous(const struct cs_etm_binary *binary)
{
	static const char *const prefixes[] = { "//anon",  "/anon_hugepage", "/dev/zero",
						"/memfd:", "/dev/ashmem",    "/SYSV",
						"[anon",   "[heap]",	     "[stack" };

	/* A program that runs from a memfd has a build ID, and a file somewhere. */
	for (size_t i = 0; !binary->build_id_size && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(binary->path, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static bool is_apk(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return suffix && !strcmp(suffix, ".apk");
}

/* If a library lies at @offset in @binary, makes both refer to that, as simpleperf does. */
static int enter_library(struct binaries *binaries, struct binary **binary, uint64_t *offset)
{
	struct cs_etm_binary like = { .pid = (*binary)->info.pid };
	struct zip_member member;
	struct code_span whole;
	struct zip zip;
	char *path;

	binaries__open(binaries, *binary);
	if (binary__find(*binary, 0, &whole))
		return 0;
	zip = zip__open(whole.bytes, whole.end);
	do
		if (!zip__next(&zip, &member))
			return 0;
	while (*offset - member.offset >= member.size);
	if (member.size < SELFMAG || memcmp(whole.bytes + member.offset, ELFMAG, SELFMAG) != 0)
		return 0;
	if (asprintf(&path, "%s" MEMBER_MARK "%.*s", (*binary)->info.path, (int)member.name_size,
		     member.name) < 0)
		return -ENOMEM;
	(*binary)->info.check = CS_ETM_CHECK_PASSED; /* the library is named instead */
	like.path = path;
	*binary = binaries__intern(binaries, &like);
	*offset -= member.offset;
	free(path);
	return *binary ? 0 : -ENOMEM;
}

int user_code__map(struct machine *machine, struct history *process, uint64_t time, uint64_t start,
		   uint64_t size, uint64_t offset, const struct cs_etm_binary *like)
{
	struct cs_etm_binary info = *like;
	struct binary *binary;

	if (is_anonymous(like)) {
		/* Each mprotect() maps the memory again, but leaves the code in it. */
		if (jits__use_memory(machine, process, start, start + size))
			return 0;
		info = (struct cs_etm_binary){ .pid = like->pid,
					       .path = like->path,
					       .anonymous = true };
		offset = start;
	}
	binary = binaries__intern(&machine->binaries, &info);
	if (!binary)
		return -ENOMEM;
	if (is_jitdump_path(info.path))
		return jits__start(machine, process, time, binary);
	if (is_apk(info.path) && enter_library(&machine->binaries, &binary, &offset))
		return -ENOMEM;
	return spaces__map(&machine->spaces, process, time, start, size, offset, binary);
}

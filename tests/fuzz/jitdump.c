// SPDX-License-Identifier: GPL-2.0
/* A file that a process maps, as a jitdump and as an APK. What is mapped of it must lie in it. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-session/machine/user-code.h"
#include "cs-etm-tool/files.h"
#include "cs-etm-tool/symbols/source.h"
#include "tests/fuzz/fuzz.h"

struct input {
	const uint8_t *bytes;
	size_t size;
};

static int give_input(void *context, const struct cs_etm_binary *binary, struct cs_etm_image *image)
{
	const struct input *input = context;

	(void)binary;
	return cs_etm_image__add(image, 0, input->bytes, input->size);
}

static void check_mappings(struct input *input)
{
	struct machine machine = { .binaries = { .open_image = give_input, .context = input },
				   .timed = true };
	struct cs_etm_binary dump = { .path = "/jit-1.dump" }, apk = { .path = "/base.apk" };
	struct history process = {};

	REQUIRE(!spaces__init(&machine.spaces) &&
		!spaces__start(&machine.spaces, &process, 0, NULL));
	REQUIRE(!user_code__map(&machine, &process, 1, 0x1000, 0x1000, 64, &apk));
	REQUIRE(!user_code__map(&machine, &process, 2, 0x2000, 0x1000, 0, &dump));
	REQUIRE(!jits__catch_up(&machine, UINT64_MAX));
	array_for_each(each, &machine.spaces.pool) {
		const struct mapping *mapping = *each;

		if (!strcmp(mapping->binary->info.path, dump.path))
			REQUIRE(jits__name(&machine.jits, mapping) &&
				mapping->offset + (mapping->end - mapping->start) <= input->size);
	}
	array__free(&process.views);
	jits__free(&machine.jits);
	spaces__free(&machine.spaces);
	binaries__free(&machine.binaries);
}

static void check_names_and_lines(const char *path, size_t size)
{
	struct cs_etm_binary dump = { .state = CS_ETM_BINARY_FOUND,
				      .path = path,
				      .found_at = path };
	struct program *program;
	uint64_t address = 0;

	if (program__open_binary(&dump, NULL, NULL, &program))
		return;
	for (const struct source_span *span; (span = program__next_source(program, address));
	     address = span->end) {
		const struct symbol *symbol = program__symbol(program, span->start);

		REQUIRE(span->start >= address && span->start < span->end && span->end <= size);
		REQUIRE(!symbol || !strcmp(symbol->name, span->function->name));
	}
	program__close(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("jitdump", 0);
	char path[64];

	check_mappings(&(struct input){ data, size });
	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (is_jitdump(data, size))
		check_names_and_lines(path, size);
	files__close();
	close(fd);
	return 0;
}

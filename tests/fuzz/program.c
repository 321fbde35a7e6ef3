// SPDX-License-Identifier: GPL-2.0
/* An ELF file as a program: its layout, symbols and lines must hang together, whatever it holds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-tool/files.h"
#include "cs-etm-tool/symbols/source.h"
#include "tests/fuzz/fuzz.h"

static void check_symbols(struct program *program)
{
	const struct symbol *symbols;
	size_t nr = program__symbols(program, &symbols);

	for (size_t i = 0; i < nr; i++) {
		const volatile uint8_t *code;
		size_t size;

		REQUIRE(program__symbol(program, symbols[i].address + symbols[i].size - 1) ==
			&symbols[i]);
		REQUIRE(symbol__demangled(&symbols[i]));
		code = program__code(program, symbols[i].address, &size);
		if (code)
			(void)code[size - 1];
	}
}

static void check_source(struct program *program)
{
	uint64_t address = 0;

	for (const struct source_span *span; (span = program__next_source(program, address));
	     address = span->end) {
		REQUIRE(span->start >= address && span->start < span->end && span->position.file);
		REQUIRE(program__source(program, span->end - 1) == span);
		if (span->function)
			REQUIRE(source_function__outermost(span->function)->nr_parts);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("program", 0);
	struct program *program;
	char path[64];

	unsetenv("DEBUGINFOD_URLS");
	REQUIRE(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!program__open(path, NULL, &program)) {
		check_symbols(program);
		check_source(program);
		program__close(program);
	}
	files__close();
	close(fd);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Stands in for libFuzzer: gives each file that is named to the fuzz target, once. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/fuzz/fuzz.h"

__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

static void replay(const char *path)
{
	FILE *file = fopen(path, "rb");
	struct stat status;
	uint8_t *data;

	REQUIRE(file && !fstat(fileno(file), &status));
	data = malloc(status.st_size ?: 1);
	REQUIRE(data && fread(data, 1, status.st_size, file) == (size_t)status.st_size);
	fclose(file);
	LLVMFuzzerTestOneInput(data, status.st_size);
	free(data);
	printf("replayed %s\n", path);
}

int main(int argc, char **argv)
{
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 1; i < argc; i++)
		replay(argv[i]);
	return 0;
}

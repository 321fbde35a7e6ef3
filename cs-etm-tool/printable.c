// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/printable.h"

char *printable(const char *text)
{
	char *copy = NULL;
	size_t size;
	FILE *out = open_memstream(&copy, &size);

	if (!out)
		return NULL;
	print_printable(out, text);
	if (!fclose(out))
		return copy;
	free(copy);
	return NULL;
}

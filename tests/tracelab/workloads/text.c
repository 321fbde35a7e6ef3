// SPDX-License-Identifier: GPL-2.0
/* Formats, parses, matches and sorts lines of text, so as to run much of the C library. */
#include <fnmatch.h>
#include <regex.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_SIZE 64

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 100, matches = 0;
	char(*lines)[LINE_SIZE] = calloc(count, LINE_SIZE);
	unsigned int seed = 1;
	void *tree = NULL;
	regex_t pattern;
	double sum = 0;

	if (!lines || regcomp(&pattern, "[0-9]+\\.[0-4][0-9]* (0x[a-f]|[0-7]{3})", REG_EXTENDED))
		abort();
	for (long i = 0; i < count; i++) {
		snprintf(lines[i], LINE_SIZE, "%.*f %#x %o", 1 + rand_r(&seed) % 6,
			 rand_r(&seed) / 997.0, rand_r(&seed), rand_r(&seed) % 4096);
		sum += strtod(lines[i], NULL);
		matches += !regexec(&pattern, lines[i], 0, NULL, 0);
		matches += !fnmatch("*[1-3].*x?[a-c]*", lines[i], 0);
		if (!tsearch(lines[i], &tree, compare))
			abort();
	}
	qsort(lines, count, LINE_SIZE, compare);
	printf("%ld matches, sum %g, first %s\n", matches, sum, lines[0]);
	free(lines);
	return 0;
}

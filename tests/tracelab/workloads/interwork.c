// SPDX-License-Identifier: GPL-2.0
/* T32 and A32 code that call each other, with IT blocks, a table branch and the C library. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static unsigned int step(unsigned int n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

__attribute__((noinline, target("arm"))) static int steps_to_one(unsigned int n)
{
	int steps = 0;

	for (; n > 1; steps++)
		n = step(n);
	return steps;
}

__attribute__((noinline)) static int mix(int n)
{
	switch (n % 6) {
	case 0:
		return steps_to_one(n);
	case 1:
		return n * n % 101;
	case 2:
		return steps_to_one(n + 5) + 7;
	case 3:
		return n ^ 0x55;
	case 4:
		return (int)step(n) - 3;
	default:
		return -n;
	}
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	int n = argc > 1 ? atoi(argv[1]) : 100;
	int *values = calloc(n, sizeof(*values));

	for (int i = 0; i < n; i++)
		values[i] = mix(i);
	qsort(values, n, sizeof(*values), compare);
	printf("median %d\n", values[n / 2]);
	return 0;
}

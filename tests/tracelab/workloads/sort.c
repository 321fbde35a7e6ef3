// SPDX-License-Identifier: GPL-2.0
/* Bubble sort: a tiny hot loop with one hard-to-predict branch. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static long bubble_sort(int *values, int n)
{
	long swaps = 0;

	for (int dirty = 1; dirty;) {
		dirty = 0;
		for (int i = 1; i < n; i++) {
			if (values[i] < values[i - 1]) {
				int lower = values[i];

				values[i] = values[i - 1];
				values[i - 1] = lower;
				dirty = 1;
				swaps++;
			}
		}
	}
	return swaps;
}

int main(int argc, char **argv)
{
	int n = argc > 1 ? atoi(argv[1]) : 3000;
	int *values = calloc(n, sizeof(*values));

	for (int i = 0; i < n; i++)
		values[i] = rand();
	printf("%ld swaps\n", bubble_sort(values, n));
	return 0;
}

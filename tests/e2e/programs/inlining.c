// SPDX-License-Identifier: GPL-2.0
/* Nested inlining, several calls on a line, indirect calls, and code that never runs. */
#include <stdio.h>

static inline int clamp(int value)
{
	if (value > 900)
		return 900 + value % 7;
	return value;
}

static inline int mix(int a, int b)
{
	return clamp(a * 3) + (b & 1 ? clamp(b * 5) : 2);
}

__attribute__((noinline)) int often(int value)
{
	return mix(value, value + 1);
}

__attribute__((noinline)) int seldom(int value)
{
	return value * value;
}

__attribute__((noinline)) int never(int value)
{
	return printf("%d\n", value);
}

__attribute__((noinline)) int sum(const int *values, int n)
{
	int total = 0;

	for (int i = 0; i < n; i++)
		total += values[i] ^ i;
	return total;
}

int (*volatile choices[])(int) = { often, seldom };
int values[1000];

int main(int argc, char **argv)
{
	for (int i = 0; i < 1000; i++) {
		values[i] = choices[i % 10 == 0](i);
		values[i] += mix(i, values[i]);
		if (argc > 5)
			never(argv[5][0]);
	}
	printf("%d\n", sum(values, 999 + argc));
	return 0;
}

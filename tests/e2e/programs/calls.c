// SPDX-License-Identifier: GPL-2.0
/* Recursion, system calls, a tail call, a callback and calls through the PLT. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static volatile int sink;

APART int fibonacci(int n)
{
	int sum;

	if (n < 2)
		return n;
	if (n == 5)
		getppid();
	sum = fibonacci(n - 1) + fibonacci(n - 2);
	sink = sum;
	return sum;
}

APART int finish(int n)
{
	return fibonacci(n) + 1;
}

APART int hand_over(int n)
{
	return finish(n + 1);
}

APART int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	int numbers[8];

	for (int i = 0; i < 8; i++)
		numbers[i] = hand_over(11 - i);
	qsort(numbers, 8, sizeof(*numbers), compare);
	printf("%d\n", numbers[0]);
	return 0;
}

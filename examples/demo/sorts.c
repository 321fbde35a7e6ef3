// SPDX-License-Identifier: GPL-2.0
/*
 * Sorts the same numbers in three ways. It uses no library, so that its recording, sorts.data,
 * decodes anywhere. Documentation/testing.md says how to make both again.
 */
#define COUNT 400

static int values[COUNT];

static void shuffle(void)
{
	unsigned int state = 1;

	for (int i = 0; i < COUNT; i++) {
		state = state * 1103515245 + 12345;
		values[i] = (int)(state >> 16);
	}
}

static void swap(int i, int j)
{
	int kept = values[i];

	values[i] = values[j];
	values[j] = kept;
}

static void bubble_sort(void)
{
	for (int end = COUNT; end > 1; end--)
		for (int i = 1; i < end; i++)
			if (values[i] < values[i - 1])
				swap(i, i - 1);
}

static void insertion_sort(void)
{
	for (int i = 1; i < COUNT; i++) {
		int value = values[i], j = i;

		for (; j > 0 && values[j - 1] > value; j--)
			values[j] = values[j - 1];
		values[j] = value;
	}
}

static int partition(int first, int last)
{
	int pivot = first;

	for (int i = first; i < last; i++)
		if (values[i] < values[last])
			swap(i, pivot++);
	swap(pivot, last);
	return pivot;
}

static void quick_sort(int first, int last)
{
	int pivot = partition(first, last);

	if (first < pivot - 1)
		quick_sort(first, pivot - 1);
	if (pivot + 1 < last)
		quick_sort(pivot + 1, last);
}

static int count_misplaced(void)
{
	int misplaced = 0;

	for (int i = 1; i < COUNT; i++)
		misplaced += values[i] < values[i - 1];
	return misplaced;
}

static void leave(int status)
{
	__asm__ volatile("mov w0, %w0; mov x8, #93; svc #0" : : "r"(status) : "x0", "x8");
}

void _start(void)
{
	int misplaced;

	shuffle();
	bubble_sort();
	misplaced = count_misplaced();
	shuffle();
	insertion_sort();
	misplaced += count_misplaced();
	shuffle();
	quick_sort(0, COUNT - 1);
	leave(misplaced + count_misplaced());
}

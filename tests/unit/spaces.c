// SPDX-License-Identifier: GPL-2.0
/* Address spaces and their views, against a model that copies every page at every change. */
#include <setjmp.h>
#include <stdarg.h>

#include "cs-etm-session/machine/spaces.h"

#include <cmocka.h>

#define NR_PAGES 48
#define PAGE 0x10000 /* so that the pages cover several regions */
#define NR_PROCESSES 4
#define NR_CHANGES 150

struct page {
	struct binary *binary;
	uint64_t offset;
};

static struct binary binaries[3];
static struct page model[NR_CHANGES + 1][NR_PROCESSES][NR_PAGES]; /* by time */
static bool execs[NR_CHANGES + 1][NR_PROCESSES];		  /* or is forked anew */
static struct history histories[NR_PROCESSES];
static struct spaces spaces;

static void change(unsigned int *seed, uint64_t time)
{
	unsigned int process = rand_r(seed) % NR_PROCESSES, parent = rand_r(seed) % NR_PROCESSES;
	uint64_t first = rand_r(seed) % NR_PAGES, nr = 1 + rand_r(seed) % 8ull;
	uint64_t offset = rand_r(seed) % 2 ? first * PAGE : 0;
	struct binary *binary = &binaries[rand_r(seed) % ARRAY_SIZE(binaries)];
	struct page *pages = model[time][process];

	memcpy(model[time], model[time - 1], sizeof(*model));
	execs[time][process] = rand_r(seed) % 8 == 0;
	if (execs[time][process]) {
		memset(pages, 0, sizeof(**model));
		if (parent != process)
			memcpy(pages, model[time][parent], sizeof(**model));
		assert_int_equal(spaces__start(&spaces, &histories[process], time,
					       parent != process ? &histories[parent] : NULL),
				 0);
		return;
	}
	nr = min_u64(nr, NR_PAGES - first);
	for (uint64_t i = 0; i < nr; i++)
		pages[first + i] = (struct page){ binary, offset + i * PAGE };
	assert_int_equal(spaces__map(&spaces, &histories[process], time, first * PAGE, nr * PAGE,
				     offset, binary),
			 0);
}

static struct page look_up(uint32_t view, uint64_t page, struct code_span *span)
{
	const struct mapping *mapping = spaces__find(&spaces, view, page * PAGE, span);

	if (!mapping)
		return (struct page){};
	return (struct page){ mapping->binary, page * PAGE - mapping->start + mapping->offset };
}

/* A view may already have code that is added later, since nothing can have run there yet. */
static void check_page(uint64_t time, size_t process, uint64_t page)
{
	uint32_t view = spaces__view(&spaces, &histories[process], time, time);
	struct page expected = model[time][process][page], found;
	struct code_span span;

	found = look_up(view, page, &span);
	if (!expected.binary && !found.binary)
		return;
	for (time++; !expected.binary && time <= NR_CHANGES && !execs[time][process]; time++)
		expected = model[time][process][page];
	assert_ptr_equal(found.binary, expected.binary);
	assert_int_equal(found.offset, expected.offset);
	assert_in_range(page * PAGE, span.start, span.end - 1);
	for (uint64_t other = span.start / PAGE; other < span.end / PAGE; other++) {
		struct page beside = look_up(view, other, NULL);

		assert_ptr_equal(beside.binary, found.binary);
		assert_int_equal(beside.offset - other * PAGE, found.offset - page * PAGE);
	}
}

/* Trace that cannot be dated is in doubt wherever the code was replaced meanwhile. */
static void check_doubt(uint64_t begin, uint64_t end, size_t process, uint64_t page)
{
	const struct page *before = &model[begin][process][page],
			  *after = &model[end][process][page];
	uint32_t view = spaces__view(&spaces, &histories[process], begin, end);

	if (before->binary && after->binary && before->binary != after->binary)
		assert_true(spaces__in_doubt(&spaces, view, page * PAGE));
	if (before->binary)
		assert_non_null(spaces__find(&spaces, view, page * PAGE, NULL));
}

static void views_show_what_was_mapped_at_their_time(void **state)
{
	(void)state;
	for (unsigned int round = 0; round < 20; round++) {
		unsigned int seed = round;

		memset(execs, 0, sizeof(execs));
		spaces = (struct spaces){};
		assert_int_equal(spaces__init(&spaces), 0);
		for (size_t i = 0; i < NR_PROCESSES; i++)
			assert_int_equal(spaces__start(&spaces, &histories[i], 0, NULL), 0);
		for (uint64_t time = 1; time <= NR_CHANGES; time++)
			change(&seed, time);
		for (uint64_t time = 1; time <= NR_CHANGES; time++)
			for (size_t i = 0; i < (size_t)NR_PROCESSES * NR_PAGES; i++) {
				check_page(time, i / NR_PAGES, i % NR_PAGES);
				check_doubt(time - min_u64(time, 30), time, i / NR_PAGES,
					    i % NR_PAGES);
			}
		for (size_t i = 0; i < NR_PROCESSES; i++)
			array__free(&histories[i].views);
		spaces__free(&spaces);
	}
}

/* As a program does that loads plugins in turn. This takes minutes if time is quadratic. */
static void many_mappings_at_one_address(void **state)
{
	const uint64_t nr = 200000;

	(void)state;
	spaces = (struct spaces){};
	assert_int_equal(spaces__init(&spaces), 0);
	for (uint64_t time = 0; time < nr; time++)
		assert_int_equal(
			spaces__map(&spaces, &spaces.kernel, time, 0, PAGE, 0, &binaries[time % 2]),
			0);
	for (uint64_t time = 0; time < nr; time++) {
		uint32_t view = spaces__view(&spaces, &spaces.kernel, time, time);
		struct code_span span;

		assert_ptr_equal(look_up(view, 0, &span).binary, &binaries[time % 2]);
	}
	spaces__free(&spaces);
}

/* Each process maps one more page and forks. This takes minutes if time is quadratic. */
static void a_long_line_of_forks(void **state)
{
	const uint64_t nr = 100000;
	struct history *line = calloc(nr, sizeof(*line));

	(void)state;
	spaces = (struct spaces){};
	assert_int_equal(spaces__init(&spaces), 0);
	for (uint64_t i = 0; i < nr; i++) {
		assert_int_equal(spaces__start(&spaces, &line[i], i, i ? &line[i - 1] : NULL), 0);
		assert_int_equal(
			spaces__map(&spaces, &line[i], i, i * PAGE, PAGE, 0, &binaries[i % 2]), 0);
	}
	for (uint64_t i = 0; i < nr; i++) {
		uint32_t view = spaces__view(&spaces, &line[i], nr, nr);

		assert_ptr_equal(look_up(view, i / 2, NULL).binary, &binaries[i / 2 % 2]);
		assert_null(look_up(view, i + 1, NULL).binary);
		array__free(&line[i].views);
	}
	free(line);
	spaces__free(&spaces);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(views_show_what_was_mapped_at_their_time),
		cmocka_unit_test(many_mappings_at_one_address),
		cmocka_unit_test(a_long_line_of_forks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

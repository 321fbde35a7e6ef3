// SPDX-License-Identifier: GPL-2.0
/* Cutting trace into excerpts, with and without the fast path. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-decoder/patches/excerpt.h"

#define KERNEL 0xffff800080000000
#define SYNC "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00"
#define ENTER_KERNEL "\x85\x00\x00\x00\x80\x00\x80\xff\xff\x31"
#define ENTER_PROGRAM "\x85\x00\x00\x40\x00\x00\x00\x00\x00\x30"
#define TEXT(text) { text, sizeof(text) - 1 }

static const struct etm4_config config = { .timestamps = true, .plain = true };

static void gives_what_lies_between_addresses(void **state)
{
	static const uint8_t trace[] = SYNC ENTER_PROGRAM
		"\xf7\x95\x01" ENTER_KERNEL "\xd9\x02\x05\xf7\x95\x10\xf6\x06\x1d\x95\x20";
	struct excerpt_reader reader;
	struct excerpt found;

	(void)state;
	excerpt_reader__init(&reader, &config, 1, trace, sizeof(trace) - 1);
	assert_true(excerpt_reader__next(&reader, &found));
	assert_int_equal(found.start, KERNEL);
	assert_int_equal(found.end, KERNEL + 0x40);
	assert_int_equal(found.ending, ENDS_AT_ADDRESS);
	assert_int_equal(found.nr_atoms, 3);
	assert_int_equal(found.atoms[0], 5);
	assert_int_equal(reader.ticks, 5);
	assert_true(excerpt_reader__next(&reader, &found));
	assert_int_equal(found.end, KERNEL + 0x80);
	assert_int_equal(found.ending, ENDS_IN_EXCEPTION);
	assert_int_equal(found.nr_atoms, 1);
	assert_false(excerpt_reader__next(&reader, &found));
}

/* Counts each excerpt in @counts. Returns how many were given out. */
static size_t read_all(const uint8_t *bytes, size_t size, struct excerpt_memo *memo,
		       struct map *counts)
{
	struct excerpt_reader reader;
	struct excerpt excerpt;
	size_t nr = 0;

	excerpt_reader__init(&reader, &config, 1, bytes, size);
	reader.memo = memo;
	for (; excerpt_reader__next(&reader, &excerpt); nr++) {
		struct map_entry *entry = map__insert(counts, excerpt__hash(&excerpt), 0);

		assert_non_null(entry);
		entry->value++;
	}
	return nr;
}

static void the_memo_hides_only_third_showings(void **state)
{
	static const struct {
		const char *bytes;
		size_t size;
	} packets[] = {
		TEXT("\xf7\x90"),
		TEXT("\xf7\x91"),
		TEXT("\xf7\x92"),
		TEXT("\xf7\x95\x04"),
		TEXT("\xf9\x95\x81\x01"),
		TEXT("\xf7\x9a\x01\x00\x00\x80"),
		TEXT("\xf7\x95\x00"),
		TEXT("\xf7\x9a\x00\x00\x00\x80"),
		/* The rest are rarer. */
		TEXT("\xc0\xc1\xc2\xc3\xc4\xc5\xc6\xc7\xc8"),
		TEXT("\xf6"),
		TEXT("\x02\x81\x01"),
		TEXT("\x02\x81\x81\x81\x81\x81\x81\x81\x81\xff"),
		TEXT("\x06\x1d\x90"),
		TEXT("\x04"),
		TEXT("\x81\x31"),
		TEXT("\x70"),
		TEXT("\x08" SYNC),
		TEXT(SYNC ENTER_KERNEL),
		TEXT(ENTER_KERNEL),
		TEXT(ENTER_PROGRAM),
	};
	struct excerpt_memo *memo = calloc(1, sizeof(*memo));
	struct map plain = {}, fast = {};
	ARRAY(uint8_t) trace = {};
	uint64_t random = 1;

	(void)state;
	assert_non_null(memo);
	for (int i = 0; i < 200000; i++) {
		size_t kind;

		random = hash_pair(random >> 20, i);
		kind = (random >> 40) % (random >> 62 ? 8 : ARRAY_SIZE(packets));
		for (size_t j = 0; j < packets[kind].size; j++)
			assert_int_equal(array__push(&trace, packets[kind].bytes[j]), 0);
	}
	assert_true(2 * read_all(trace.items, trace.nr, memo, &fast) <
		    read_all(trace.items, trace.nr, NULL, &plain));
	assert_int_equal(fast.nr, plain.nr);
	map_for_each(entry, &plain) {
		const struct map_entry *same = map__find(&fast, entry->a, 0);

		assert_non_null(same);
		assert_in_range(same->value, min_u64(entry->value, 2), entry->value);
	}
	map__free(&plain);
	map__free(&fast);
	array__free(&trace);
	free(memo);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_what_lies_between_addresses),
		cmocka_unit_test(the_memo_hides_only_third_showings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

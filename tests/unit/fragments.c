// SPDX-License-Identifier: GPL-2.0
/* Fragment planning against a map of bytes. Buffers overlap, leave holes and come in any order. */
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cs-etm-session/machine/fragment.h"

#include <cmocka.h>

#define RING_SIZE 4096

struct example {
	struct rings rings;
	uint8_t bytes[RING_SIZE];
	bool held[RING_SIZE];
	size_t named[RING_SIZE]; /* by which AUX record */
	int fd;
};

static void add_buffers(struct example *example, unsigned int *seed)
{
	for (int left = 1 + rand_r(seed) % 20; left; left--) {
		struct buffer buffer = { .offset = rand_r(seed) % RING_SIZE,
					 .file_offset = lseek(example->fd, 0, SEEK_CUR),
					 .fd = example->fd };

		buffer.size = min_u64(rand_r(seed) % 600, RING_SIZE - buffer.offset);
		memset(example->held + buffer.offset, true, buffer.size);
		assert_int_equal(write(example->fd, example->bytes + buffer.offset, buffer.size),
				 buffer.size);
		assert_int_equal(rings__add_buffer(&example->rings, 0, -1, &buffer), 0);
	}
}

static void add_fragments(struct example *example, unsigned int *seed)
{
	struct fragment fragment = { .ring = rings__find(&example->rings, 0, -1),
				     .framing = FRAMING_NONE };

	for (size_t n = 0; fragment.offset < RING_SIZE; fragment.offset += fragment.size, n++) {
		fragment.size = min_u64(rand_r(seed) % 400, RING_SIZE - fragment.offset);
		for (size_t i = 0; i < fragment.size; i++)
			example->named[fragment.offset + i] = n;
		assert_int_equal(rings__add_fragment(&example->rings, &fragment), 0);
	}
}

static void check_plan(struct example *example, const fragment_array *plan)
{
	uint8_t bytes[RING_SIZE];
	size_t accounted = 0;

	array_for_each(part, plan) {
		size_t end = part->offset + part->size;

		accounted += part->size + part->missing;
		if (!part->size)
			continue;
		assert_int_equal(ring__read(part->ring, part->offset, bytes, part->size), 0);
		assert_memory_equal(bytes, example->bytes + part->offset, part->size);
		for (size_t at = part->offset; at < end; at++) {
			assert_true(example->held[at]);
			assert_int_equal(example->named[at], part->serial);
			example->held[at] = false;
		}
		/* It is not cut where buffers merely meet. */
		assert_true(end == RING_SIZE || !example->held[end] ||
			    example->named[end] != part->serial);
	}
	assert_null(memchr(example->held, true, RING_SIZE));
	assert_int_equal(accounted, RING_SIZE);
}

static void each_byte_is_planned_once_or_is_missing(void **state)
{
	(void)state;
	for (unsigned int round = 0; round < 300; round++) {
		struct example example = { .fd = memfd_create("aux", 0) };
		unsigned int seed = round;
		fragment_array plan = {};

		for (size_t i = 0; i < RING_SIZE; i++)
			example.bytes[i] = rand_r(&seed);
		add_buffers(&example, &seed);
		add_fragments(&example, &seed);
		array_for_each(ring, &example.rings.all) {
			ring__sort(*ring);
			if (round % 2)
				assert_int_equal(ring__plan(*ring, false, true, &plan), 0);
			assert_int_equal(ring__plan(*ring, true, true, &plan), 0);
		}
		check_plan(&example, &plan);
		array__free(&plan);
		rings__free(&example.rings);
		close(example.fd);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_byte_is_planned_once_or_is_missing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

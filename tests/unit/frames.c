// SPDX-License-Identifier: GPL-2.0
/* Both paths of the deframer, on frames whose contents are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cs-etm-decoder/etm4.h"
#include "cs-etm-decoder/frames.h"

#define NR_FRAMES 20000
#define NR_IDS 4
#define FIRST_ID 0x10

struct formatter {
	uint8_t frames[NR_FRAMES][FRAME_SIZE];
	byte_array streams[NR_IDS];
	unsigned int seed, source;
};

static uint8_t next_data(struct formatter *formatter)
{
	uint8_t byte = rand_r(&formatter->seed);

	assert_int_equal(array__push(&formatter->streams[formatter->source], byte), 0);
	return byte;
}

/* An even byte is a new ID or data. Its bit in the last byte delays the ID, or is data's lowest. */
static void format_frame(struct formatter *formatter, uint8_t *frame, bool first)
{
	uint8_t bits = 0;

	for (int i = 0; i < FRAME_SIZE; i += 2) {
		unsigned int source = formatter->source;
		bool last = i == FRAME_SIZE - 2, bit;

		if ((first && !i) || rand_r(&formatter->seed) % 16 == 0) {
			source = (source + 1 + rand_r(&formatter->seed) % (NR_IDS - 1)) % NR_IDS;
			frame[i] = (FIRST_ID + source) << 1 | 1;
			bit = !first && !last && rand_r(&formatter->seed) % 2;
			formatter->source = bit ? formatter->source : source;
		} else {
			frame[i] = next_data(formatter);
			bit = frame[i] & 1;
			frame[i] &= ~1;
		}
		bits |= bit << i / 2;
		frame[i + 1] = last ? bits : next_data(formatter);
		formatter->source = source;
	}
}

static void check_path(bool plain)
{
	struct formatter *formatter = calloc(1, sizeof(*formatter));
	struct deframer deframer = { .plain = plain };
	size_t size = sizeof(formatter->frames), used;

	assert_non_null(formatter);
	for (size_t i = 0; i < NR_FRAMES; i++)
		format_frame(formatter, formatter->frames[i], !i);
	assert_int_equal(deframer__split(&deframer, (uint8_t *)formatter->frames, size, &used), 0);
	assert_int_equal(used, size);
	for (size_t i = 0; i < NR_IDS; i++) {
		byte_array *sent = &formatter->streams[i], *got = &deframer.streams[FIRST_ID + i];

		assert_int_equal(got->nr, sent->nr);
		assert_memory_equal(got->items, sent->items, sent->nr);
		array__free(sent);
	}
	deframer__free(&deframer);
	free(formatter);
}

static void test_plain_path(void **state)
{
	(void)state;
	check_path(true);
}

static void test_vector_path(void **state)
{
	(void)state;
	check_path(false);
}

/* Any ID can come, the reserved ones too. A job starts in the last of those. */
static void test_paths_agree_on_damaged_frames(void **state)
{
	(void)state;
	for (unsigned int round = 0; round < 500; round++) {
		struct deframer vector = { .id = NR_TRACE_IDS - 1 };
		struct deframer plain = { .id = vector.id, .plain = true };
		uint8_t frames[64 * FRAME_SIZE];
		unsigned int seed = round;
		size_t used;

		for (size_t i = 0; i < sizeof(frames); i++)
			frames[i] = rand_r(&seed) & (i % 2 || rand_r(&seed) % 8 == 0 ? 0xff : 0xfe);
		assert_int_equal(deframer__split(&vector, frames, sizeof(frames), &used), 0);
		assert_int_equal(deframer__split(&plain, frames, sizeof(frames), &used), 0);
		assert_int_equal(vector.id, plain.id);
		for (size_t id = 0; id < NR_TRACE_IDS; id++) {
			assert_int_equal(vector.streams[id].nr, plain.streams[id].nr);
			if (plain.streams[id].nr)
				assert_memory_equal(vector.streams[id].items,
						    plain.streams[id].items, plain.streams[id].nr);
		}
		deframer__free(&vector);
		deframer__free(&plain);
	}
}

static void test_sync_search(void **state)
{
	static const uint8_t async[ETM4_ASYNC_SIZE] = { [ETM4_ASYNC_SIZE - 1] = 0x80 };
	unsigned int seed = 1;
	uint8_t bytes[100];

	(void)state;
	for (int round = 0; round < 20000; round++) {
		size_t size = rand_r(&seed) % sizeof(bytes);
		const uint8_t *first;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = rand_r(&seed) % 5 ? 0 : 0x80 + rand_r(&seed) % 2;
		first = memmem(bytes, size, async, sizeof(async));
		assert_int_equal(etm4__find_async(bytes, size),
				 first ? (size_t)(first - bytes) : size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_plain_path),
		cmocka_unit_test(test_vector_path),
		cmocka_unit_test(test_paths_agree_on_damaged_frames),
		cmocka_unit_test(test_sync_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: GPL-2.0
/* The deframer: its vector path, in any two pieces, must give what its plain path gives. */
#include "cs-etm-decoder/frames.h"
#include "tests/fuzz/fuzz.h"

/* Returns how many barriers there were. */
static int split(struct deframer *deframer, const uint8_t *frames, size_t size)
{
	int barriers = 0;

	for (size_t at = 0, used; at < size; at += used) {
		int result = deframer__split(deframer, frames + at, size - at, &used);

		REQUIRE(result == 1 || (result == 0 && used == size - at));
		REQUIRE(used && used % FRAME_SIZE == 0);
		barriers += result;
	}
	return barriers;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct deframer plain = { .plain = true }, vector = {};
	size_t nr_frames = size / FRAME_SIZE, total = 0, cut;

	if (!nr_frames)
		return 0;
	cut = data[size - 1] % nr_frames * FRAME_SIZE;
	size = nr_frames * FRAME_SIZE;
	REQUIRE(split(&plain, data, size) ==
		split(&vector, data, cut) + split(&vector, data + cut, size - cut));
	REQUIRE(plain.id == vector.id);

	for (int id = NULL_TRACE_ID; id <= LAST_TRACE_ID; id++) {
		const byte_array *a = &plain.streams[id], *b = &vector.streams[id];

		REQUIRE(a->nr == b->nr && (!a->nr || !memcmp(a->items, b->items, a->nr)));
		total += a->nr;
	}
	REQUIRE(total <= size - nr_frames);
	deframer__free(&plain);
	deframer__free(&vector);
	return 0;
}

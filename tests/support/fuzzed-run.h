/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A random run, damaged as a fuzzer's input says: two bytes of unit options, a seed, a place in the
 * trace, how many bytes to drop there, a size of pieces to feed, and then the bytes to put in.
 */
#ifndef TESTS_SUPPORT_FUZZED_RUN_H
#define TESTS_SUPPORT_FUZZED_RUN_H

#include "tests/support/random-run.h"

#define FUZZED_HEADER_SIZE 6
#define FUZZED_MAX_SIZE 4096
#define WHOLE_TRACE (2 * FUZZED_MAX_SIZE)

/* Only the @allowed options are used. Returns the size of pieces, or 0 if the input is no use. */
static inline size_t random_run__fuzz(struct random_run *run, const uint8_t *data, size_t size,
				      unsigned int allowed)
{
	size_t added = size - FUZZED_HEADER_SIZE, at, dropped;
	byte_array *trace = &run->trace;
	unsigned int options;

	if (size < FUZZED_HEADER_SIZE || size > FUZZED_MAX_SIZE)
		return 0;
	options = load_le16(data) & allowed;
	random_run__init(run, data[2], options & UNIT_RANDOM_OPTIONS, 80);
	run->machine.unit = unit_with(options);
	at = min_u64(data[3], trace->nr);
	dropped = min_u64(data[4], trace->nr - at);
	REQUIRE(!array__reserve(trace, added));
	memmove(trace->items + at + added, trace->items + at + dropped, trace->nr - at - dropped);
	memcpy(trace->items + at, data + FUZZED_HEADER_SIZE, added);
	trace->nr += added - dropped;
	return 1 + data[5];
}

#endif

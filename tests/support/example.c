// SPDX-License-Identifier: GPL-2.0
#include "tests/support/example.h"

#define A32_START 0x400000
#define SYNC "\0\0\0\0\0\0\0\0\0\0\0\x80\x01\0"

struct example examples[NR_SEEDS];

/* Thread 1 goes round a loop of A32 code, with a sync point now and then. */
static void append_aarch32(byte_array *trace, size_t turns)
{
	static const char start[] = SYNC "\x04\x82\0\0\x40\0\xa0\x01\0\0\0";

	for (size_t i = 0; i < turns; i++) {
		if (i % 3000 == 0)
			bytes__append(trace, start, sizeof(start) - 1);
		bytes__append(trace, "\xf7", 1);
	}
}

/* Random bytes, and sync points where there were none. */
static void damage(byte_array *bytes, uint64_t *random)
{
	for (int i = 0; i < 60; i++) {
		uint8_t *at = bytes->items + random_below(random, bytes->nr - sizeof(SYNC));

		if (i % 2)
			memcpy(at, SYNC, sizeof(SYNC) - 1 - i % 3);
		else
			*at = random_below(random, 256);
	}
}

static void make_example(struct example *example, uint64_t seed)
{
	bool framed = seed & 1, damaged = seed & 2, aarch32 = seed & 4;
	uint64_t random = seed, options = (seed & 8 ? UNIT_TIMESTAMPS : 0) |
					  (seed % 3 ? 0 : UNIT_RETURN_STACK) |
					  (seed % 5 ? 0 : UNIT_CYCLE_COUNTS);
	byte_array traces[MADE_CPUS] = {}, frames = {};
	struct region loop = { .start = A32_START };

	random_run__init(&example->run, seed, options, 20000);
	bytes__append(&loop.bytes, "\0\0\xa0\xe1\xfd\xff\xff\xea", 8);
	REQUIRE(!array__push(&example->run.machine.regions, loop));
	example->made.machine = &example->run.machine;
	for (int cpu = 0; cpu < MADE_CPUS; cpu++) {
		for (int i = 0; traces[cpu].nr < 200000; i++) {
			bytes__append(&traces[cpu], example->run.trace.items,
				      example->run.trace.nr);
			if (aarch32 && i == cpu)
				append_aarch32(&traces[cpu], 1 + random_below(&random, 70000));
		}
		if (damaged)
			damage(&traces[cpu], &random);
		if (!framed)
			made__add(&example->made, cpu, &traces[cpu], 1000, MADE_RAW);
	}
	if (framed) {
		bytes__append_frames(&frames, traces);
		if (damaged)
			damage(&frames, &random);
		made__add(&example->made, 0, &frames, 1000, 0);
	}
	array__free(&frames);
	for (int cpu = 0; cpu < MADE_CPUS; cpu++)
		array__free(&traces[cpu]);
}

int examples__make(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++)
		make_example(&examples[seed], seed);
	return 0;
}

int examples__free(void **state)
{
	(void)state;
	for (size_t seed = 0; seed < NR_SEEDS; seed++) {
		made__free(&examples[seed].made);
		random_run__free(&examples[seed].run);
	}
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* A random A64 program, a random walk through it, its trace, and the truth to hold engines to. */
#ifndef TESTS_SUPPORT_RANDOM_RUN_H
#define TESTS_SUPPORT_RANDOM_RUN_H

#include "tests/support/machine.h"

struct random_run {
	struct machine machine;
	byte_array trace;
	char *truth; /* as machine__decode() gives it */
};

/* The same seed gives the same run. @options are those of unit_with(), for ETMv4 or ETE. */
void random_run__init(struct random_run *run, uint64_t seed, unsigned int options,
		      unsigned int nr_blocks);
void random_run__free(struct random_run *run);

/* A number below @limit. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	*state = *state * 6364136223846793005ull + 1442695040888963407ull;
	return (hash_pair(*state, *state >> 29) >> 24) % limit;
}

#endif

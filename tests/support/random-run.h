/* SPDX-License-Identifier: GPL-2.0 */
/* A random program, a random walk through it, its trace, and the truth to hold engines to. */
#ifndef TESTS_SUPPORT_RANDOM_RUN_H
#define TESTS_SUPPORT_RANDOM_RUN_H

#include "tests/support/random-code.h"

struct random_run {
	struct machine machine;
	byte_array trace;
	char *truth; /* as machine__decode() gives it */
};

/* The same seed gives the same run. @options are those of unit_with(), for ETMv4 or ETE. */
void random_run__init(struct random_run *run, uint64_t seed, unsigned int options,
		      unsigned int nr_blocks);
void random_run__free(struct random_run *run);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Recordings of several jobs on two CPUs. A seed's bits ask for frames, damage, AArch32 and timestamps. */
#ifndef TESTS_SUPPORT_EXAMPLE_H
#define TESTS_SUPPORT_EXAMPLE_H

#include "tests/support/made-recording.h"
#include "tests/support/random-run.h"

#define NR_SEEDS 16

struct example {
	struct random_run run;
	struct made made;
};

/* @example is zeroed, and must not move afterwards. */
void example__init(struct example *example, uint64_t seed);
void example__free(struct example *example);

#endif

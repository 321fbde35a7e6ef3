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

extern struct example examples[NR_SEEDS];

/* For cmocka_run_group_tests(). */
int examples__make(void **state);
int examples__free(void **state);

#endif

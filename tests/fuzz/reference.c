// SPDX-License-Identifier: GPL-2.0
/* The reference engine, for every protocol: any bytes, in any pieces, give the same packets. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/fuzzed-run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct random_run run;
	size_t piece = random_run__fuzz(&run, data, size, ~0u);
	char *whole, *split;

	if (!piece)
		return 0;
	whole = machine__decode(&run.machine, ENGINE_OPENCSD, &run.trace, 0, WHOLE_TRACE);
	split = machine__decode(&run.machine, ENGINE_OPENCSD, &run.trace, 0, piece);
	REQUIRE(texts_agree("whole", whole, "in pieces", split));
	free(whole);
	free(split);
	random_run__free(&run);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* The native engine: on any bytes, in any pieces, its fast path must give what its plain one does. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/fuzzed-run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct random_run run;
	size_t piece = random_run__fuzz(&run, data, size, ~(UNIT_ETM3 | UNIT_PTM));
	char *plain, *fast;

	if (!piece)
		return 0;
	run.machine.dated_views = data[1] & 0x80;
	plain = machine__decode(&run.machine, ENGINE_NATIVE_PLAIN, &run.trace, 0, WHOLE_TRACE);
	fast = machine__decode(&run.machine, ENGINE_NATIVE, &run.trace, 0, piece);
	REQUIRE(texts_agree("plain", plain, "fast", fast));
	free(plain);
	free(fast);
	random_run__free(&run);
	return 0;
}

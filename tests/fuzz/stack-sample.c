// SPDX-License-Identifier: GPL-2.0
/* The parser of samples with branch stacks. The input is three words of the event, then a record. */
#include "cs-etm-tool/profile/stack-sample.h"

#include "cs-etm-base/base.h"
#include "tests/fuzz/fuzz.h"

#define LAYOUT_SIZE (3 * sizeof(uint64_t))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_event_attr attr = {};
	struct stack_sample sample;
	volatile uint64_t sink;

	if (size < LAYOUT_SIZE)
		return 0;
	attr.sample_type = load_le64(data);
	attr.read_format = load_le64(data + 8);
	attr.branch_sample_type = load_le64(data + 16);
	if (!stack_sample__parse(&sample, &attr, data + LAYOUT_SIZE, size - LAYOUT_SIZE))
		return 0;
	REQUIRE(sample.nr <= size / sizeof(struct cs_etm_branch));
	for (size_t i = 0; i < sample.nr; i++) {
		sink = stack_sample__entry(&sample, i).flags;
		(void)sink;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* The codec of samples. The input is three words of the event, then a record. */
#include "cs-etm-base/perf-sample.h"
#include "tests/fuzz/fuzz.h"

#define LAYOUT_SIZE (3 * sizeof(uint64_t))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct cs_etm_branch branch = { 1, 2, 3 };
	static uint64_t extended[0x10000 / sizeof(uint64_t)];
	struct cs_etm_sample stacks = { .branches = &branch, .nr_branches = 1 };
	const uint8_t *record = data + LAYOUT_SIZE;
	struct perf_event_attr attr = {};
	struct parsed_sample sample;
	uint64_t added;

	if (size < LAYOUT_SIZE + sizeof(struct perf_event_header) ||
	    perf_record_size(record) > size - LAYOUT_SIZE)
		return 0;
	attr.sample_type = load_le64(data);
	attr.read_format = load_le64(data + 8);
	attr.branch_sample_type = load_le64(data + 16);
	attr.sample_id_all = true;
	if (!origin__parse(&sample.origin, &attr, record) ||
	    load_le32(record) != PERF_RECORD_SAMPLE || !sample__parse(&sample, &attr, record))
		return 0;
	REQUIRE(sample.branches.nr <= size / sizeof(struct cs_etm_branch));

	added = ~attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
	if (!sample__add_stacks(extended, &attr, record, added, &stacks))
		return 0;
	attr.sample_type |= added;
	if (added & PERF_SAMPLE_BRANCH_STACK)
		attr.branch_sample_type = OUR_BRANCH_SAMPLE_TYPE;
	REQUIRE(sample__parse(&sample, &attr, extended));
	if (sample.branches.nr && (added & PERF_SAMPLE_BRANCH_STACK))
		REQUIRE(sample__branch(&sample, 0).flags == branch.flags);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The branch stack in a PERF_RECORD_SAMPLE of any layout. */
#ifndef CS_ETM_TOOL_STACK_SAMPLE_H
#define CS_ETM_TOOL_STACK_SAMPLE_H

#include <linux/perf_event.h>

#include <cs-etm/sample.h>

struct stack_sample {
	int32_t pid, tid;	/* -1 if the sample does not say */
	uint64_t ip, period;	/* 0 if it does not say */
	const uint8_t *entries; /* in the record */
	size_t nr;
};

/* Parses the @size bytes of @record, of an event with branch stacks. False if they are too few. */
bool stack_sample__parse(struct stack_sample *sample, const struct perf_event_attr *attr,
			 const void *record, size_t size);

/* Entry 0 is the newest. */
struct cs_etm_branch stack_sample__entry(const struct stack_sample *sample, size_t index);

#endif

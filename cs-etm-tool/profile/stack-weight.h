/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How much a branch stack counts. A sample of an instructions event stands for its period, so its
 * stack is cut or scaled to that many instructions. The stacks of other events count once.
 */
#ifndef CS_ETM_TOOL_STACK_WEIGHT_H
#define CS_ETM_TOOL_STACK_WEIGHT_H

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-base/perf-sample.h"

typedef ARRAY(struct cs_etm_branch) branch_stack; /* newest first */

/* The newest @entries count @each times, and so does the range that ends in each, if it is known. */
struct stack_weight {
	size_t entries;
	double each;
};

/* What is kept between the samples of one recording. A zeroed one is ready. */
struct stack_weigher {
	struct map threads; /* by tid: its latest sample */
	bool period_is_not_branches;
};

bool counts_instructions(const struct perf_event_attr *attr);

/* Weighs @stack, which is @sample's. It may add an older entry, of which only the target is known. */
int stack_weigher__weigh(struct stack_weigher *weigher, const struct perf_event_attr *attr,
			 const struct parsed_sample *sample, branch_stack *stack,
			 struct stack_weight *weight);

void stack_weigher__free(struct stack_weigher *weigher);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/stack-weight.h"

#include "cs-etm-tool/profile/stack-sums.h"

struct latest_sample {
	uint64_t ip;
	uint64_t run_start; /* the target of the last branch before @ip; 0 if unknown */
};

/* How far back a stack reaches, within the period. */
struct reach {
	size_t entries;	       /* those taken since the period began */
	uint64_t instructions; /* after the oldest of them, up to the sample's */
	uint64_t in_ranges;    /* those that lie between two entries */
	bool covers_period;
};

bool counts_instructions(const struct perf_event_attr *attr)
{
	/* On a machine with several kinds of core, the top half names the PMU. */
	return attr->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)attr->config == PERF_COUNT_HW_INSTRUCTIONS;
}

static struct reach measure(const branch_stack *stack, uint64_t ip, uint64_t period)
{
	struct reach reach = {};

	array_for_each(entry, stack) {
		uint64_t length = straight_length(entry->to, reach.entries ? entry[-1].from : ip);

		if (reach.instructions + length > period) {
			reach.covers_period = true;
			break;
		}
		reach.instructions += length;
		reach.in_ranges += reach.entries++ ? length : 0;
	}
	return reach;
}

/*
 * Under `--branch-window brs` the event's period counts taken branches, and the sample's counts
 * instructions. Only that, and that every sample is at its newest target, tells such a file.
 */
static bool period_is_branches(struct stack_weigher *weigher, const struct perf_event_attr *attr,
			       const struct parsed_sample *sample, const branch_stack *stack)
{
	if (attr->freq || stack->nr < 2 || sample->origin.ip != stack->items[0].to)
		weigher->period_is_not_branches = true;
	return !weigher->period_is_not_branches && sample->origin.period > attr->sample_period;
}

/* Whether the stack has every branch since @latest, as under `--branch-window fresh`. */
static bool follows_on(const struct latest_sample *latest, const branch_stack *stack, uint64_t ip,
		       uint64_t missing)
{
	return straight_length(latest->ip, stack->nr ? array__last(stack)->from : ip) ==
	       missing + 1;
}

int stack_weigher__weigh(struct stack_weigher *weigher, const struct perf_event_attr *attr,
			 const struct parsed_sample *sample, branch_stack *stack,
			 struct stack_weight *weight)
{
	uint64_t period = sample->origin.period;
	struct latest_sample *latest;
	struct map_entry *thread;
	struct reach reach;

	if (!(attr->sample_type & PERF_SAMPLE_PERIOD))
		period = attr->freq ? 0 : attr->sample_period;
	*weight = (struct stack_weight){ stack->nr, 1 };
	if (!counts_instructions(attr) || (!period && !(attr->sample_type & PERF_SAMPLE_PERIOD)))
		return 0;
	thread = map__insert(&weigher->threads, (uint32_t)sample->origin.tid, 0);
	if (thread && !thread->pointer)
		thread->pointer = calloc(1, sizeof(*latest));
	if (!thread || !thread->pointer)
		return -ENOMEM;
	latest = thread->pointer;

	reach = measure(stack, sample->origin.ip, period);
	if (period_is_branches(weigher, attr, sample, stack)) {
		weight->entries = stack->nr - 1;
		weight->each =
			(double)max_u64(attr->sample_period, stack->nr) / (double)(stack->nr - 1);
	} else if (reach.covers_period) {
		weight->entries = reach.entries;
	} else if (follows_on(latest, stack, sample->origin.ip, period - reach.instructions)) {
		if (array__push(stack, (struct cs_etm_branch){ .to = latest->run_start }))
			return -ENOMEM;
	} else if (reach.in_ranges) {
		weight->entries = stack->nr - 1;
		weight->each = (double)period / (double)reach.in_ranges;
	}
	*latest = (struct latest_sample){ sample->origin.ip, stack->nr ? stack->items[0].to : 0 };
	return 0;
}

void stack_weigher__free(struct stack_weigher *weigher)
{
	map_for_each(thread, &weigher->threads)
		free(thread->pointer);
	map__free(&weigher->threads);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Only what lies between the entries of a stack is counted, never the way on to the sample's ip:
 * on AMD BRS, and wherever the interrupt skids, nothing says how execution got there.
 */
#include "cs-etm-tool/profile/stacks.h"

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/stack-sums.h"
#include "cs-etm-tool/profile/stack-weight.h"

/* In the flags of struct perf_branch_entry, whose later fields older headers lack. */
#define ENTRY_MISPREDICTED BIT(0)
#define ENTRY_ABORT BIT(3)
#define ENTRY_SPECULATION(entry) (((entry)->flags >> 24) & 3)
#define SPECULATION_WRONG_PATH 1

enum {
	TYPE_ERET = 11,
	TYPE_IRQ,
	TYPE_SERROR,
	TYPE_NO_TX,
	TYPE_EXTENDED,
	NR_TYPES
};

#define NARROWING_FILTERS                                                                      \
	(PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |                         \
	 PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND | \
	 PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL)

static const uint32_t flags_by_type[NR_TYPES] = {
	[PERF_BR_COND] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CONDITIONAL,
	[PERF_BR_UNCOND] = CS_ETM_FLAG_BRANCH,
	[PERF_BR_IND] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_INDIRECT,
	[PERF_BR_CALL] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL,
	[PERF_BR_IND_CALL] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL | CS_ETM_FLAG_INDIRECT,
	[PERF_BR_RET] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INDIRECT,
	[PERF_BR_COND_CALL] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_CALL | CS_ETM_FLAG_CONDITIONAL,
	[PERF_BR_COND_RET] = CS_ETM_FLAG_BRANCH | CS_ETM_FLAG_RETURN | CS_ETM_FLAG_INDIRECT |
			     CS_ETM_FLAG_CONDITIONAL,
	[PERF_BR_SYSCALL] = CS_ETM_FLAG_SYSCALL,
	[PERF_BR_SYSRET] = CS_ETM_FLAG_SYSCALL,
	[TYPE_ERET] = CS_ETM_FLAG_INTERRUPT,
	[TYPE_IRQ] = CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC,
	[TYPE_SERROR] = CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC,
	[TYPE_EXTENDED] = CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC, /* faults and debug events */
};

struct walk {
	struct cs_etm_recording *recording;
	struct cs_etm_session *session;
	struct stack_totals *totals;
	struct stack_sums sums;
	struct stack_weigher weigher;
	bool has_instructions; /* some event with stacks counts instructions */
	branch_stack stack;
};

/* ASYNC marks an entry whose source instruction did not run. */
static uint32_t flags_of(const struct cs_etm_branch *entry)
{
	return entry->flags & ENTRY_ABORT ? CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC :
					    flags_by_type[CS_ETM_BRANCH_TYPE(entry)];
}

static int count_range(struct walk *walk, uint32_t space, struct located first, struct located last,
		       double weight)
{
	int err = stack_sums__add_run(&walk->sums, space, first, last, weight);

	walk->totals->ranges++;
	walk->totals->impossible_ranges += err == -ERANGE;
	walk->totals->unplaced_ranges += err == -ENOENT;
	return err == -ENOMEM ? err : 0;
}

/* Counts the newest @nr entries of the stack, and the ranges that end in them. */
static int count_entries(struct walk *walk, uint32_t space, size_t nr, double weight)
{
	struct located last = {}; /* where the range after this entry ends; address 0 if unknown */

	for (size_t i = 0; i < min_u64(nr + 1, walk->stack.nr); i++) {
		const struct cs_etm_branch *entry = &walk->stack.items[i];
		uint32_t flags = flags_of(entry);
		struct located from, to;

		if (stack_sums__locate(&walk->sums, space, entry->from, &from) ||
		    stack_sums__locate(&walk->sums, space, entry->to, &to))
			return -ENOMEM;
		/* BRBE gives 0 for an end in an exception level that was not recorded. */
		if (to.address && last.address && count_range(walk, space, to, last, weight))
			return -ENOMEM;
		if (i < nr && !(flags & (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT)) &&
		    stack_sums__add_branch(&walk->sums, from, to, flags,
					   entry->flags & ENTRY_MISPREDICTED, weight))
			return -ENOMEM;
		last = flags & CS_ETM_FLAG_ASYNC ? (struct located){} : from;
	}
	return 0;
}

static int count_stack(struct walk *walk, const struct perf_event_attr *attr,
		       const struct parsed_sample *sample)
{
	uint32_t space =
		cs_etm_session__space(walk->session, sample->origin.pid, sample->origin.tid);
	struct stack_weight weight;

	walk->stack.nr = 0;
	for (size_t i = 0; i < sample->branches.nr; i++) {
		struct cs_etm_branch entry = sample__branch(sample, i);

		if (ENTRY_SPECULATION(&entry) != SPECULATION_WRONG_PATH &&
		    array__push(&walk->stack, entry))
			return -ENOMEM;
	}
	if (stack_weigher__weigh(&walk->weigher, attr, sample, &walk->stack, &weight))
		return -ENOMEM;
	walk->totals->samples += weight.entries > 0;
	return count_entries(walk, space, weight.entries, weight.each);
}

static bool has_stacks(const struct cs_etm_event *event)
{
	const struct perf_event_attr *attr = event->attr;

	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

/* Whether taken branches may be missing between two entries. Injected files name no filter. */
static bool is_filtered(const struct perf_event_attr *attr)
{
	uint64_t filter = attr->branch_sample_type;

	return (filter & PERF_SAMPLE_BRANCH_CALL_STACK) ||
	       ((filter & NARROWING_FILTERS) && !(filter & PERF_SAMPLE_BRANCH_ANY));
}

static bool is_of_guest(const struct perf_event_header *header)
{
	unsigned int mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static int visit_record(void *context, const struct cs_etm_record *record)
{
	struct walk *walk = context;
	const struct cs_etm_event *event;
	struct parsed_sample sample;
	int err = cs_etm_session__advance(walk->session, record->bytes);

	if (err || record->type != PERF_RECORD_SAMPLE)
		return err;
	event = cs_etm_recording__event_of(walk->recording, record->bytes);
	if (event && !has_stacks(event))
		return 0;
	/* Where stacks stand for all instructions, those of other events would count some twice. */
	if (event && walk->has_instructions && !counts_instructions(event->attr))
		return 0;

	if (!event || !sample__parse(&sample, event->attr, record->bytes)) {
		walk->totals->bad_samples++;
	} else if (is_filtered(event->attr)) {
		walk->totals->filtered_samples++;
	} else if (!is_of_guest(record->bytes)) {
		return count_stack(walk, event->attr, &sample);
	}
	return 0;
}

bool recording_has_stacks(const struct cs_etm_recording *recording)
{
	const struct cs_etm_event *event;

	for (size_t i = 0; (event = cs_etm_recording__event(recording, i)); i++)
		if (has_stacks(event))
			return true;
	return false;
}

static bool has_stacks_of_instructions(const struct cs_etm_recording *recording)
{
	const struct cs_etm_event *event;

	for (size_t i = 0; (event = cs_etm_recording__event(recording, i)); i++)
		if (has_stacks(event) && !is_filtered(event->attr) &&
		    counts_instructions(event->attr))
			return true;
	return false;
}

int stacks__count(struct decoding *decoding, struct profile *profile, struct stack_totals *totals)
{
	struct walk walk = {
		.recording = decoding->recording,
		.session = decoding->session,
		.totals = totals,
		.sums = { .session = decoding->session, .profile = profile },
		.has_instructions = has_stacks_of_instructions(decoding->recording),
	};
	int err;

	*totals = (struct stack_totals){};
	err = cs_etm_recording__records(decoding->recording, visit_record, &walk);
	err = decoding__check(decoding, err ?: stack_sums__finish(&walk.sums));
	stack_sums__free(&walk.sums);
	stack_weigher__free(&walk.weigher);
	array__free(&walk.stack);
	if (err)
		return ALREADY_REPORTED;
	if (totals->samples)
		return 0;
	stack_totals__report(totals, decoding->name);
	return fail(-EINVAL, "%s holds no branch stack that can be used", decoding->name);
}

void stack_totals__report(const struct stack_totals *totals, const char *name)
{
	if (totals->impossible_ranges)
		message("%s: dropped %s of the %s ranges in its branch stacks as impossible", name,
			with_commas(totals->impossible_ranges).text,
			with_commas(totals->ranges).text);
	if (totals->unplaced_ranges)
		message("%s: no known binary holds %s of the %s ranges in its branch stacks", name,
			with_commas(totals->unplaced_ranges).text,
			with_commas(totals->ranges).text);
	if (totals->filtered_samples)
		message("%s: left out %s of its samples, as their branch filter hides some taken branches; record with -b or -j any",
			name, with_commas(totals->filtered_samples).text);
	if (totals->bad_samples)
		message("%s: skipped %s of its samples as damaged", name,
			with_commas(totals->bad_samples).text);
}

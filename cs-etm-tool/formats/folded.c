// SPDX-License-Identifier: GPL-2.0
/* Folded stacks: "thread;outer;inner COUNT" for each call stack, counting its own instructions. */
#include <inttypes.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/views/calls.h"
#include "cs-etm-tool/printable.h"

/*
 * Recursion makes the text grow with the square of its depth, and can make a new stack at every
 * call. Past these limits the callers of a function are left out.
 */
#define MAX_DEPTH 1024
#define MAX_STACKS (1u << 21)
#define LEFT_OUT "[...]"

/* Stacks and names are numbered from 1, so that 0 can be a tag that is not yet set. */
struct stack {
	uint64_t instructions;
	uint32_t outer, name;
};

struct folded {
	struct format_job *job;
	struct cs_etm_session *session;
	struct calls calls;
	ARRAY(char *) names;
	ARRAY(struct stack) stacks;
	struct key_map name_index;
	struct map stack_index; /* (outer, name) */
	uint32_t left_out;	/* the name */
	/* Whether --binary wants the code that ran last. */
	const struct cs_etm_binary *last_binary;
	bool last_wanted;
};

/* The functions that return a number return 0 if memory ran out. */
static uint32_t intern_name(struct folded *folded, const char *text)
{
	char *name = printable(text);
	struct key_entry *entry;

	if (!name)
		return 0;
	for (char *separator = name; (separator = strchr(separator, ';'));)
		*separator = ':';
	entry = key_map__insert_string(&folded->name_index, name);
	if (entry && !entry->value && !array__push(&folded->names, name))
		return entry->value = folded->names.nr;
	free(name);
	return entry ? entry->value : 0;
}

static uint32_t intern_stack(struct folded *folded, uint32_t outer, uint32_t name)
{
	struct map_entry *entry = name ? map__insert(&folded->stack_index, outer, name) : NULL;

	if (entry && !entry->value &&
	    !array__push(&folded->stacks, (struct stack){ 0, outer, name }))
		entry->value = folded->stacks.nr;
	return entry ? entry->value : 0;
}

static uint32_t root_stack(struct folded *folded, const struct call_thread *thread)
{
	const char *comm = cs_etm_session__comm(folded->session, thread->tid);

	return intern_stack(folded, 0, intern_name(folded, *comm ? comm : "[unknown]"));
}

/* The stack of level @index, whose outer levels have theirs. */
static uint32_t level_stack(struct folded *folded, const struct call_thread *thread, size_t index)
{
	const struct level *levels = thread->levels.items;
	struct function *function = levels[index].extent.function;
	uint32_t outer =
		index ? levels[min_u64(index, MAX_DEPTH) - 1].tag : root_stack(folded, thread);

	if (!function->tag)
		function->tag = intern_name(folded, function->name);
	if (outer && index >= MAX_DEPTH)
		outer = intern_stack(folded, outer, folded->left_out);
	if (folded->stacks.nr >= MAX_STACKS && index &&
	    !map__find(&folded->stack_index, outer, function->tag))
		outer = intern_stack(folded, folded->stacks.items[levels[0].tag - 1].outer,
				     folded->left_out);
	return outer ? intern_stack(folded, outer, function->tag) : 0;
}

static int count(void *context, struct call_thread *thread, uint64_t instructions)
{
	struct folded *folded = context;
	struct level *levels = thread->levels.items, *top = array__last(&thread->levels);
	const struct cs_etm_binary *binary = top->extent.function->binary;
	size_t nr = thread->levels.nr;

	while (nr && !levels[nr - 1].tag)
		nr--;
	for (; nr < thread->levels.nr; nr++)
		if (!(levels[nr].tag = level_stack(folded, thread, nr)))
			return -ENOMEM;
	if (unlikely(binary != folded->last_binary) && binary) {
		folded->last_binary = binary;
		folded->last_wanted = format_job__wants(folded->job, binary);
	}
	if (folded->last_wanted)
		folded->stacks.items[top->tag - 1].instructions += instructions;
	return 0;
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct folded *folded = context;

	return calls__follow(&folded->calls, sample);
}

static int end(void *context, struct cs_etm_session *session)
{
	struct folded *folded = context;

	(void)session;
	calls__clear(&folded->calls);
	functions__delete(folded->calls.functions);
	folded->calls.functions = NULL;
	return 0;
}

static int begin(void *context, struct cs_etm_session *session)
{
	struct folded *folded = context;

	folded->session = session;
	folded->last_binary = NULL;
	folded->last_wanted = true;
	return functions__new(session, folded->job->paths, folded->calls.selection,
			      &folded->calls.functions);
}

static void print_stack(const struct folded *folded, const struct stack *stack)
{
	if (stack->outer) {
		print_stack(folded, &folded->stacks.items[stack->outer - 1]);
		fputc_unlocked(';', folded->job->out);
	}
	fputs_unlocked(folded->names.items[stack->name - 1], folded->job->out);
}

static int print_stacks(const struct folded *folded)
{
	struct format_job *job = folded->job;
	uint64_t instructions = 0, nr = 0;

	array_for_each(stack, &folded->stacks) {
		if (!stack->instructions)
			continue;
		print_stack(folded, stack);
		fprintf(job->out, " %" PRIu64 "\n", stack->instructions);
		instructions += stack->instructions;
		nr++;
	}
	if (!nr)
		return fail(
			-ENOENT,
			"the trace never entered that binary; `cs-etm info` lists those it did");
	snprintf(job->result, sizeof(job->result), "%s instructions in %s call stacks",
		 with_commas(instructions).text, with_commas(nr).text);
	return 0;
}

static int write_folded(struct format_job *job)
{
	static const struct calls_ops ops = { .run = count };
	struct selection everything = {};
	struct folded folded = {
		.job = job,
		.calls = { .ops = &ops, .context = &folded, .selection = &everything },
	};
	struct format_decoder decoder = {
		.opts = { .context = &folded, .on_sample = on_sample, .samples = CALLS_SAMPLES },
		.begin = begin,
		.end = end,
	};
	int error;

	folded.left_out = intern_name(&folded, LEFT_OUT);
	error = !folded.left_out ? -ENOMEM : format_job__decode(job, &decoder);
	error = error ?: print_stacks(&folded);

	end(&folded, NULL);
	array_for_each(name, &folded.names)
		free(*name);
	array__free(&folded.names);
	array__free(&folded.stacks);
	key_map__free(&folded.name_index, NULL);
	map__free(&folded.stack_index);
	return error;
}

PROFILE_FORMAT(folded) = {
	.name = "folded",
	.summary = "instructions per call stack, for flame graphs",
	.source = FORMAT_SAMPLES,
	.write = write_folded,
};

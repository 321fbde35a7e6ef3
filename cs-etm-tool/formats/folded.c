// SPDX-License-Identifier: GPL-2.0
/* Folded stacks: "thread;outer;inner COUNT" for each call stack, counting its own instructions. */
#include <inttypes.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/views/functions.h"
#include "cs-etm-tool/printable.h"

#define LEFT_OUT "[...]"

/* Stacks and names are numbered from 1, so that 0 can be a tag that is not yet set. */
struct stack {
	uint64_t instructions;
	uint32_t outer, name;
};

struct folded {
	struct format_job *job;
	struct functions *functions; /* of the input that is being decoded */
	ARRAY(char *) names;
	ARRAY(struct stack) stacks;
	struct key_map name_index;
	struct map stack_index; /* (outer, name) */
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

static uint32_t node_name(struct folded *folded, const struct cs_etm_call_node *node)
{
	struct function *function;

	if (node->comm)
		return intern_name(folded, *node->comm ? node->comm : "[unknown]");
	if (!node->function)
		return intern_name(folded, LEFT_OUT);
	function = functions__describe(folded->functions, node->function);
	if (function && !function->tag)
		function->tag = intern_name(folded, function->name);
	return function ? function->tag : 0;
}

/* Stacks with the same names are one, whichever input or binary they come from. */
static int add_tree(struct folded *folded, struct cs_etm_session *session)
{
	const struct cs_etm_binary *binary = NULL;
	const struct cs_etm_call_node *node;
	ARRAY(uint32_t) stack_of = {};
	bool wanted = true;

	while ((node = cs_etm_session__call_node(session, stack_of.nr))) {
		uint32_t outer = node->outer < stack_of.nr ? stack_of.items[node->outer] : 0;
		uint32_t stack = intern_stack(folded, outer, node_name(folded, node));

		if (!stack || array__push(&stack_of, stack))
			break;
		if (node->function && node->function->binary && node->function->binary != binary) {
			binary = node->function->binary;
			wanted = format_job__wants(folded->job, binary);
		}
		if (wanted)
			folded->stacks.items[stack - 1].instructions += node->instructions;
	}
	array__free(&stack_of);
	return node ? -ENOMEM : 0;
}

static int end(void *context, struct cs_etm_session *session)
{
	struct folded *folded = context;
	int error = add_tree(folded, session);

	functions__delete(folded->functions);
	folded->functions = NULL;
	return error;
}

static int begin(void *context, struct cs_etm_session *session)
{
	static const struct selection everything;
	struct folded *folded = context;

	return functions__new(session, folded->job->paths, &everything, &folded->functions);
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
	struct folded folded = { .job = job };
	struct format_decoder decoder = {
		.opts = { .context = &folded,
			  .count_calls = true,
			  .functions_context = (void *)&folded.functions,
			  .list_functions = functions__list },
		.begin = begin,
		.end = end,
	};
	int error = format_job__decode(job, &decoder) ?: print_stacks(&folded);

	functions__delete(folded.functions);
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

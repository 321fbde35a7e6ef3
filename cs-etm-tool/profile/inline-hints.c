// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/inline-hints.h"

/* A call is hot if it is one in so many of the taken branches, and not a rare event. */
#define BRANCHES_PER_HOT_CALL 400
#define MIN_HOT_CALLS 100

#define MAX_CALLEE_BYTES 2048
#define MAX_BYTES_INLINED_AGAIN 16384
#define MAX_DEPTH 16

/* What is known of a function that is not inlined. */
struct callee {
	struct source_node *node;
	uint64_t bytes; /* of its code, with what is to be inlined into it */
	enum {
		UNSEEN,
		OPEN,
		DONE
	} state;
};

struct hinter {
	struct source_tree *tree;
	uint64_t min_calls;
	struct callee *callees; /* as the tree's functions are */
	struct map by_name;
	struct map verdicts; /* by the target in a function's own node: whether to inline */
};

static struct callee *hinter__find(const struct hinter *hinter, const struct source_node *node)
{
	const struct map_entry *entry = map__find(&hinter->by_name, (uintptr_t)node->name, 0);
	struct callee *callee = entry ? entry->pointer : NULL;

	return callee && source_function__same_definition(callee->node->function, node->function) ?
		       callee :
		       NULL;
}

static uint64_t bytes_of(const struct source_function *function)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < function->nr_parts; i++)
		bytes += function->parts[i].end - function->parts[i].start;
	return bytes;
}

static int hinter__visit(struct hinter *hinter, struct callee *callee, unsigned int depth);

/*
 * Returns whether to inline, or -ENOMEM. The caller's own node decides for all its copies, as GCC
 * inlines into a function before it inlines that.
 */
static int hinter__judge(struct hinter *hinter, const struct source_node *caller,
			 const struct source_node *line, const struct source_node *target)
{
	struct callee *whole = hinter__find(hinter, caller), *callee = hinter__find(hinter, target);
	const struct source_node *model = whole ? whole->node : caller, *own_line, *own, *inlined;
	struct map_entry *verdict;

	own_line = source_tree__find(hinter->tree, &model->lines, NULL, line->site);
	own = own_line ? source_tree__find(hinter->tree, &own_line->callees, target->name,
					   target->site) :
			 NULL;
	inlined = source_tree__find(hinter->tree, &model->callees, target->name, line->site);
	own = own ?: target;
	verdict = map__insert(&hinter->verdicts, (uintptr_t)own, 0);
	if (!verdict)
		return -ENOMEM;
	verdict->value |= (inlined && inlined->calls && callee->bytes <= MAX_BYTES_INLINED_AGAIN) ||
			  (own->count >= hinter->min_calls && callee->bytes <= MAX_CALLEE_BYTES);
	return (int)verdict->value;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH and the depth of the tree bound it
static int hinter__visit_line(struct hinter *hinter, struct callee *top, struct source_node *caller,
			      const struct source_node *line, unsigned int depth)
{
	array_for_each(each, &line->callees) {
		const struct source_node *target = *each;
		struct callee *callee = target->can_inline ? hinter__find(hinter, target) : NULL;
		struct source_node *copy;
		int worth;

		if (!callee || !callee->node->calls || target->name == caller->name)
			continue;
		if (hinter__visit(hinter, callee, depth + 1))
			return -ENOMEM;
		worth = callee->state == DONE ? hinter__judge(hinter, caller, line, target) : 0;
		if (worth < 0)
			return worth;
		if (!worth)
			continue;
		copy = source_tree__child(hinter->tree, &caller->callees, target->name, line->site);
		if (!copy ||
		    source_tree__add_share(hinter->tree, copy, callee->node,
					   (double)target->count / (double)callee->node->calls))
			return -ENOMEM;
		top->bytes += callee->bytes;
	}
	return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as hinter__visit_line()
static int hinter__visit_copy(struct hinter *hinter, struct callee *top, struct source_node *copy,
			      unsigned int depth)
{
	array_for_each(inlined, &copy->callees)
		if (hinter__visit_copy(hinter, top, *inlined, depth))
			return -ENOMEM;
	array_for_each(line, &copy->lines)
		if (hinter__visit_line(hinter, top, copy, *line, depth))
			return -ENOMEM;
	return 0;
}

/* Callees come first, so that their copies are whole. */
// NOLINTNEXTLINE(misc-no-recursion): as hinter__visit_line()
static int hinter__visit(struct hinter *hinter, struct callee *callee, unsigned int depth)
{
	int err;

	if (callee->state != UNSEEN || depth > MAX_DEPTH)
		return 0;
	callee->state = OPEN;
	err = hinter__visit_copy(hinter, callee, callee->node, depth);
	callee->state = DONE;
	return err;
}

static uint64_t least_hot_calls(const struct heat *heat)
{
	uint64_t taken = 0;

	array_for_each(branch, &heat->branches)
		taken = count_add(taken, branch->count);
	return max_u64(taken / BRANCHES_PER_HOT_CALL, MIN_HOT_CALLS);
}

int source_tree__hint_inlining(struct source_tree *tree, const struct heat *heat)
{
	struct hinter hinter = { .tree = tree, .min_calls = least_hot_calls(heat) };
	int err = 0;

	hinter.callees = calloc(tree->functions.nr + 1, sizeof(*hinter.callees));
	if (!hinter.callees)
		return -ENOMEM;
	for (size_t i = 0; !err && i < tree->functions.nr; i++) {
		struct source_node *node = tree->functions.items[i];
		struct map_entry *entry = map__insert(&hinter.by_name, (uintptr_t)node->name, 0);

		hinter.callees[i] = (struct callee){ node, bytes_of(node->function), UNSEEN };
		if (entry)
			entry->pointer = entry->pointer ?: &hinter.callees[i];
		err = entry ? 0 : -ENOMEM;
	}
	for (size_t i = 0; !err && i < tree->functions.nr; i++)
		err = hinter__visit(&hinter, &hinter.callees[i], 0);
	source_tree__sort(tree);
	free(hinter.callees);
	map__free(&hinter.by_name);
	map__free(&hinter.verdicts);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * First each copy of a function in the binary gets a tree of its own. Then those are added up by
 * name: clones, parts that GCC split off and, for some compilers, inlined copies.
 */
#include "cs-etm-tool/profile/source-profile.h"

/* A copy's calls into the part that GCC split off its function. */
struct part_calls {
	const struct source_node *part;
	uint64_t count;
};

struct builder {
	const struct heat *heat;
	const struct source_dialect *dialect;
	struct source_tree *tree;
	struct source_tree copies; /* its names are those of @tree */
	struct map nodes;	   /* in @copies, by struct source_function */
	struct map visited;	   /* the functions whose lines have been added */
	struct map part_calls;	   /* by the node that makes them: a place in @calls, from 1 */
	struct map rejoined;	   /* by the node of a part: its calls from its own function */
	ARRAY(struct part_calls) calls;
};

static struct source_site builder__site(const struct builder *builder,
					const struct source_function *function,
					const struct source_position *position)
{
	uint32_t factor;

	return (struct source_site){
		.offset = (position->line - function->declared.line) & 0xffff,
		.discriminator = builder->dialect->discriminator(position->discriminator, &factor),
	};
}

// NOLINTNEXTLINE(misc-no-recursion): inlining is no deeper than the DWARF that is read
static struct source_node *builder__copy(struct builder *builder,
					 const struct source_function *function)
{
	struct source_site site = { builder->nodes.nr, 0 }; /* keeps copies of one name apart */
	source_nodes *list = &builder->copies.functions;
	const struct source_name *name;
	struct source_node *node;
	struct map_entry *entry;

	function = source_function__whole(function);
	entry = map__find(&builder->nodes, (uintptr_t)function, 0);
	if (entry)
		return entry->pointer;
	if (function->caller) {
		node = builder__copy(builder, function->caller);
		if (!node)
			return NULL;
		list = &node->callees;
		site = builder__site(builder, function->caller, &function->call);
	}
	name = source_tree__name(builder->tree, builder->dialect->name(function));
	node = name ? source_tree__child(&builder->copies, list, name, site) : NULL;
	entry = node ? map__insert(&builder->nodes, (uintptr_t)function, 0) : NULL;
	if (!entry)
		return NULL;
	node->function = function;
	return entry->pointer = node;
}

/* Whether a compiler could find @function, which may be NULL, in a profile. */
static bool can_be_named(const struct source_function *function)
{
	if (!function || !function->origin->has_first_lines)
		return false;
	while (function && *function->name)
		function = function->caller;
	return !function;
}

static int builder__add_line(struct builder *builder, const struct line_count *line)
{
	const struct source_function *function = line->function;
	struct source_site site = { (line->line - function->declared.line) & 0xffff,
				    line->discriminator };
	struct source_node *node = builder__copy(builder, function);
	uint64_t count;

	if (!node)
		return -ENOMEM;
	for (; function; function = function->caller) {
		struct source_node *around;

		function = source_function__whole(function);
		around = builder__copy(builder, function);
		if (!around)
			return -ENOMEM;
		around->count = count_add(around->count, line->weight);
	}
	if (!line->line || !builder->dialect->count(line, &count))
		return 0;
	node = source_tree__child(&builder->copies, &node->lines, NULL, site);
	if (!node)
		return -ENOMEM;
	node->count = count_add(node->count, count);
	return 0;
}

static int builder__add_function(struct builder *builder, const struct source_function *function)
{
	struct map_entry *entry = map__insert(&builder->visited, (uintptr_t)function, 0);
	line_counts lines = {};
	int err;

	if (!entry || entry->value++)
		return entry ? 0 : -ENOMEM;
	err = line_counts__add(&lines, builder->heat, function, builder->dialect->discriminator);
	array_for_each(line, &lines)
		if (!err && can_be_named(line->function))
			err = builder__add_line(builder, line);
	array__free(&lines);
	return err;
}

static int builder__add_functions(struct builder *builder)
{
	struct program *program = builder->heat->program;
	int err = 0;

	for (size_t i = 0; i + 1 < builder->heat->steps.nr; i++) {
		const struct heat_step *step = &builder->heat->steps.items[i];
		uint64_t address = step->start;

		while (!err && step->count && address < step[1].start) {
			const struct source_span *span = program__next_source(program, address);

			if (!span || span->start >= step[1].start)
				break;
			if (span->function)
				err = builder__add_function(
					builder, source_function__outermost(span->function));
			address = span->end;
		}
	}
	return err;
}

static int builder__add_part_call(struct builder *builder, const struct source_function *head,
				  const struct source_node *part, uint64_t count)
{
	const struct source_node *node = builder__copy(builder, head);
	struct map_entry *rejoined = map__insert(&builder->rejoined, (uintptr_t)part, 0);
	struct map_entry *entry = map__insert(&builder->part_calls, (uintptr_t)node, 0);
	struct part_calls *calls;

	if (!node || !rejoined || !entry ||
	    (!entry->value && array__push(&builder->calls, (struct part_calls){ part, 0 })))
		return -ENOMEM;
	entry->value = entry->value ?: builder->calls.nr;
	calls = &builder->calls.items[entry->value - 1];
	if (calls->part == part) {
		calls->count = count_add(calls->count, count);
		rejoined->value = count_add(rejoined->value, count);
	}
	return 0;
}

static int builder__add_target(struct builder *builder, const struct source_span *from,
			       const struct source_node *callee, const struct heat_branch *branch)
{
	struct source_site site = builder__site(builder, from->function, &from->position);
	struct source_node *caller = builder__copy(builder, from->function), *line, *target;

	line = caller ? source_tree__child(&builder->copies, &caller->lines, NULL, site) : NULL;
	target = line ? source_tree__child(&builder->copies, &line->callees, callee->name,
					   (struct source_site){}) :
			NULL;
	if (!target)
		return -ENOMEM;
	target->function = callee->function;
	target->is_direct = branch->flags && !(branch->flags & CS_ETM_FLAG_INDIRECT);
	target->can_inline =
		target->is_direct && callee->function->origin == from->function->origin;
	target->count = count_add(target->count, branch->count);
	line->count = max_u64(line->count, target->count);
	return 0;
}

static int builder__add_call(struct builder *builder, const struct heat_branch *branch)
{
	const struct source_function *callee = heat__callee(builder->heat, branch);
	const struct source_span *from;
	struct source_node *node;

	if (!can_be_named(callee) || heat__is_loop(builder->heat, branch, callee))
		return 0;
	node = builder__copy(builder, callee);
	if (!node)
		return -ENOMEM;
	node->calls = count_add(node->calls, branch->count);
	from = program__source(builder->heat->program, branch->from);
	if (!from || !can_be_named(from->function))
		return 0;
	if (source_function__is_split_off(callee) && !strcmp(from->function->name, callee->name) &&
	    (from->function != callee || from->position.line == callee->declared.line))
		return builder__add_part_call(builder, from->function, node, branch->count);
	return from->position.line ? builder__add_target(builder, from, node, branch) : 0;
}

/* An inlined copy was entered as often as its first line ran. */
static uint64_t calls_of(const struct source_node *copy)
{
	if (!copy->function->caller)
		return copy->calls;
	return copy->lines.nr ? copy->lines.items[0]->count : 0;
}

static int builder__sum_line(struct builder *builder, struct source_node *function,
			     const struct source_node *line, double share)
{
	struct source_node *sum =
		source_tree__child(builder->tree, &function->lines, NULL, line->site);

	return sum ? source_tree__add_share(builder->tree, sum, line, share) : -ENOMEM;
}

/* How a copy is being added to a sum. */
struct pass {
	double share;
	bool is_part;	  /* so its first line has been counted, with the head */
	bool inside_part; /* a part may call itself through an inlined head: that ends here */
	bool is_repeat;
};

static int builder__sum_function(struct builder *builder, const struct source_node *copy,
				 struct pass pass);

// NOLINTNEXTLINE(misc-no-recursion): inlining is no deeper than the DWARF that is read
static int builder__sum(struct builder *builder, struct source_node *sum,
			const struct source_node *copy, struct pass pass)
{
	const struct map_entry *entry = map__find(&builder->part_calls, (uintptr_t)copy, 0);
	struct pass inner = { pass.share, false, pass.inside_part, pass.is_repeat };
	struct pass repeat = { pass.share, false, pass.inside_part, true };
	const struct part_calls *calls;
	int err = 0;

	if (!sum)
		return -ENOMEM;
	sum->function = sum->function ?: copy->function;
	sum->count = count_add(sum->count, share_of(copy->count, pass.share));
	if (!pass.is_part)
		sum->calls = count_add(sum->calls, share_of(calls_of(copy), pass.share));
	array_for_each(line, &copy->lines)
		if (!err && (!pass.is_part || (*line)->site.offset))
			err = builder__sum_line(builder, sum, *line, pass.share);
	array_for_each(each, &copy->callees) {
		const struct source_node *inlined = *each;

		if (!err)
			err = builder__sum(builder,
					   source_tree__child(builder->tree, &sum->callees,
							      inlined->name, inlined->site),
					   inlined, inner);
		if (!err && builder->dialect->repeats_inlined && !pass.is_repeat)
			err = builder__sum_function(builder, inlined, repeat);
	}
	if (err || !entry || pass.inside_part)
		return err;
	/* A compiler that has a profile splits nothing off before it reads it. */
	calls = &builder->calls.items[entry->value - 1];
	inner.share *= (double)calls->count / (double)calls->part->calls;
	inner.is_part = inner.inside_part = true;
	return builder__sum(builder, sum, calls->part, inner);
}

// NOLINTNEXTLINE(misc-no-recursion): as builder__sum()
static int builder__sum_function(struct builder *builder, const struct source_node *copy,
				 struct pass pass)
{
	const struct source_position *declared = &copy->function->declared;
	struct source_site site = {};

	if (builder->dialect->keeps_namesakes_apart)
		site = (struct source_site){ declared->line,
					     hash_bytes(basename(declared->file),
							strlen(basename(declared->file))) };
	return builder__sum(
		builder,
		source_tree__child(builder->tree, &builder->tree->functions, copy->name, site),
		copy, pass);
}

static int builder__sum_copies(struct builder *builder)
{
	source_tree__sort(&builder->copies);
	array_for_each(each, &builder->copies.functions) {
		const struct source_node *copy = *each;
		const struct map_entry *rejoined =
			map__find(&builder->rejoined, (uintptr_t)copy, 0);
		struct pass pass = { .share = 1 };

		if (rejoined)
			pass.share -= (double)rejoined->value / (double)copy->calls;
		if (pass.share > 0 && builder__sum_function(builder, copy, pass))
			return -ENOMEM;
	}
	source_tree__sort(builder->tree);
	return 0;
}

int source_profile__build(struct source_tree *tree, const struct heat *heat,
			  const struct source_dialect *dialect)
{
	struct builder builder = { .tree = tree, .heat = heat, .dialect = dialect };
	int err = builder__add_functions(&builder);

	array_for_each(branch, &heat->branches)
		if (!err && branch->count)
			err = builder__add_call(&builder, branch);
	err = err ?: builder__sum_copies(&builder);
	source_tree__free(&builder.copies);
	map__free(&builder.nodes);
	map__free(&builder.visited);
	map__free(&builder.part_calls);
	map__free(&builder.rejoined);
	array__free(&builder.calls);
	return err ?: program__load_source(heat->program);
}

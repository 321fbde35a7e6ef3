// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/source-tree.h"

#include "cs-etm-tool/message.h"

struct builder {
	struct source_tree *tree;
	const struct heat *heat;
	const struct source_dialect *dialect;
	struct key_map names;
	struct map children;	/* by the list that holds them, and a hash of name and site */
	struct map copies;	/* the node of each struct source_function */
	struct map visited;	/* the functions whose lines have been added */
	struct map line_maxima; /* by line, and by the clone that it ran in */
};

static const struct source_name *builder__name(struct builder *builder,
					       const struct source_function *function)
{
	char *text = builder->dialect->name(builder->heat->program, function);
	struct key_entry *entry = text ? key_map__insert_string(&builder->names, text) : NULL;
	struct source_name *name = entry && !entry->pointer ? malloc(sizeof(*name)) : NULL;

	if (!name || array__push(&builder->tree->names, name)) {
		free(name);
		free(text);
		return entry ? entry->pointer : NULL;
	}
	*name = (struct source_name){ .index = builder->tree->names.nr, .text = text };
	entry->pointer = name;
	return name;
}

static struct source_node *source_tree__add(struct source_tree *tree, source_nodes *list,
					    const struct source_name *name, struct source_site site)
{
	struct source_node *node = malloc(sizeof(*node));

	if (!node || array__push(&tree->nodes, node)) {
		free(node);
		return NULL;
	}
	*node = (struct source_node){ .name = name, .site = site };
	return array__push(list, node) ? NULL : node;
}

/* The node in @list of that name and site, made if need be. NULL: no memory. */
static struct source_node *builder__child(struct builder *builder, source_nodes *list,
					  const struct source_name *name, struct source_site site)
{
	uint64_t place = (uint64_t)site.discriminator << 16 | site.offset;

	for (uint64_t key = hash_pair(name ? name->index : 0, place);; key++) {
		struct map_entry *entry = map__insert(&builder->children, (uintptr_t)list, key);
		struct source_node *node;

		if (!entry)
			return NULL;
		if (!entry->pointer)
			entry->pointer = source_tree__add(builder->tree, list, name, site);
		node = entry->pointer;
		if (!node || (node->name == name && !memcmp(&node->site, &site, sizeof(site))))
			return node;
	}
}

static struct source_site builder__site(const struct builder *builder,
					const struct source_function *function,
					const struct source_position *position, uint32_t *factor)
{
	return (struct source_site){
		.offset = (position->line - function->declared.line) & 0xffff,
		.discriminator = builder->dialect->discriminator(position->discriminator, factor),
	};
}

// NOLINTNEXTLINE(misc-no-recursion): inlining is no deeper than the DWARF that is read
static struct source_node *builder__function(struct builder *builder,
					     const struct source_function *function)
{
	struct map_entry *entry = map__find(&builder->copies, (uintptr_t)function, 0);
	const struct source_function *caller = function->caller;
	const struct source_name *name;
	struct source_node *node;
	uint32_t factor;

	if (entry)
		return entry->pointer;
	name = builder__name(builder, function);
	if (!name)
		return NULL;
	if (!caller)
		node = builder__child(builder, &builder->tree->functions, name,
				      (struct source_site){});
	else if ((node = builder__function(builder, caller)) &&
		 !(builder->dialect->rejoins_clones && source_function__is_rejoined(function)))
		node = builder__child(builder, &node->callees, name,
				      builder__site(builder, caller, &function->call, &factor));
	entry = node ? map__insert(&builder->copies, (uintptr_t)function, 0) : NULL;
	return entry ? (entry->pointer = node) : NULL;
}

static struct source_node *builder__line(struct builder *builder, const struct source_span *span,
					 uint32_t *factor)
{
	struct source_node *function = builder__function(builder, span->function);

	if (!function)
		return NULL;
	return builder__child(builder, &function->lines, NULL,
			      builder__site(builder, span->function, &span->position, factor));
}

static bool builder__takes(const struct builder *builder, const struct source_span *span)
{
	if (!span || !span->function || (builder->dialect->drops_line_0 && !span->position.line))
		return false;
	for (const struct source_function *function = span->function; function;
	     function = function->caller)
		if (!*function->name)
			return false;
	return true;
}

/* A line ran as often as the busiest of its instructions. */
static int builder__add_span(struct builder *builder, const struct source_span *span,
			     const struct source_function *outermost)
{
	struct heat_sum sum = heat__over(builder->heat, span->start, span->end);
	uintptr_t clone = builder->dialect->rejoins_clones ? (uintptr_t)outermost : 0;
	struct source_node *line, *inner = NULL;
	struct map_entry *most;
	uint32_t factor;
	uint64_t count;

	line = builder__line(builder, span, &factor);
	most = line ? map__insert(&builder->line_maxima, (uintptr_t)line, clone) : NULL;
	if (!most)
		return -ENOMEM;
	count = max_u64(count_multiply(sum.max, factor), most->value);
	line->count = count_add(line->count, count - most->value);
	most->value = count;
	for (const struct source_function *function = span->function; function;
	     function = function->caller) {
		struct source_node *node = builder__function(builder, function);

		if (!node)
			return -ENOMEM;
		if (node != inner)
			node->count = count_add(node->count, sum.weight);
		inner = node;
	}
	return 0;
}

static int builder__add_function(struct builder *builder, const struct source_function *function)
{
	struct map_entry *entry = map__insert(&builder->visited, (uintptr_t)function, 0);
	struct program *program = builder->heat->program;
	int err = 0;

	if (!entry || entry->value++)
		return entry ? 0 : -ENOMEM;
	for (size_t i = 0; i < function->nr_parts; i++)
		for (const struct source_span *span =
			     program__next_source(program, function->parts[i].start);
		     !err && span && span->start < function->parts[i].end;
		     span = program__next_source(program, span->end))
			if (builder__takes(builder, span) &&
			    source_function__outermost(span->function) == function)
				err = builder__add_span(builder, span, function);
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

/* A loop back to the start of a function, or the step from its head into a part split off it. */
static bool builder__stays_inside(const struct builder *builder, const struct heat_branch *branch,
				  const struct source_function *callee)
{
	const struct source_span *from = program__source(builder->heat->program, branch->from);
	const struct symbol *symbol = program__symbol(builder->heat->program, branch->to);

	return heat__is_loop(builder->heat, branch, callee) ||
	       (symbol && strstr(symbol->name, ".part.") && from && from->function &&
		!from->function->caller && !strcmp(from->function->name, callee->name));
}

static int builder__add_call(struct builder *builder, const struct heat_branch *branch)
{
	const struct source_function *callee = heat__callee(builder->heat, branch);
	const struct source_dialect *dialect = builder->dialect;
	struct source_node *function, *line, *target;
	const struct source_span *from;
	uint32_t factor;

	if (!callee || !*callee->name ||
	    (dialect->rejoins_clones && builder__stays_inside(builder, branch, callee)))
		return 0;
	function = builder__function(builder, callee);
	if (!function)
		return -ENOMEM;
	function->calls = count_add(function->calls, branch->count);
	from = program__source(builder->heat->program, branch->from);
	if (!builder__takes(builder, from) || (dialect->only_indirect_calls && branch->flags &&
					       !(branch->flags & CS_ETM_FLAG_INDIRECT)))
		return 0;
	line = builder__line(builder, from, &factor);
	target = line ? builder__child(builder, &line->callees, function->name,
				       (struct source_site){}) :
			NULL;
	if (!target)
		return -ENOMEM;
	target->count = count_add(target->count, branch->count);
	return 0;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct source_node *a = *(struct source_node *const *)left;
	const struct source_node *b = *(struct source_node *const *)right;
	int order = compare_u64(a->site.offset, b->site.offset);

	order = order ?: compare_u64(a->site.discriminator, b->site.discriminator);
	order = order ?: compare_u64(b->count, a->count);
	return order || !a->name ? order : strcmp(a->name->text, b->name->text);
}

static void source_tree__settle(struct source_tree *tree)
{
	array_for_each(node, &tree->nodes) {
		uint64_t calls = 0;

		/* Copies of a line each made some of its calls, so it ran at least that often. */
		array_for_each(target, &(*node)->callees)
			calls = count_add(calls, (*target)->count);
		if (!(*node)->name)
			(*node)->count = max_u64((*node)->count, calls);
		array__sort(&(*node)->lines, compare_nodes);
		array__sort(&(*node)->callees, compare_nodes);
	}
	array__sort(&tree->functions, compare_nodes);
}

int source_tree__build(struct source_tree *tree, const struct heat *heat,
		       const struct source_dialect *dialect)
{
	struct builder builder = { .tree = tree, .heat = heat, .dialect = dialect };
	int err;

	*tree = (struct source_tree){};
	err = builder__add_functions(&builder);
	array_for_each(branch, &heat->branches)
		err = err ?: builder__add_call(&builder, branch);
	key_map__free(&builder.names, NULL);
	map__free(&builder.children);
	map__free(&builder.copies);
	map__free(&builder.visited);
	map__free(&builder.line_maxima);
	err = err ?: program__load_source(heat->program);
	if (err)
		return err;
	source_tree__settle(tree);
	return tree->functions.nr && tree->functions.items[0]->count ? 0 : heat__fail_empty(heat);
}

void source_tree__free(struct source_tree *tree)
{
	array_for_each(node, &tree->nodes) {
		array__free(&(*node)->lines);
		array__free(&(*node)->callees);
		free(*node);
	}
	array_for_each(name, &tree->names) {
		free((*name)->text);
		free(*name);
	}
	array__free(&tree->nodes);
	array__free(&tree->functions);
	array__free(&tree->names);
}

char *cut_suffixes(char *name, const char *const *suffixes)
{
	for (; name && *name && *suffixes; suffixes++) {
		char *suffix = strstr(name + 1, *suffixes);

		if (suffix)
			*suffix = '\0';
	}
	return name;
}

void source_tree__describe(const struct source_tree *tree, const char *remark,
			   struct format_job *job)
{
	uint64_t lines = 0;

	array_for_each(node, &tree->nodes)
		lines += !(*node)->name && (*node)->count;
	snprintf(job->result, sizeof(job->result), "counts of %s source line%s in %s function%s%s",
		 with_commas(lines).text, lines == 1 ? "" : "s",
		 with_commas(tree->functions.nr).text, tree->functions.nr == 1 ? "" : "s", remark);
}

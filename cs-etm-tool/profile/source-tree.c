// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/source-tree.h"

#include "cs-etm-tool/message.h"

const struct source_name *source_tree__name(struct source_tree *tree, char *text)
{
	struct key_entry *entry = text ? key_map__insert_string(&tree->names_by_text, text) : NULL;
	struct source_name *name;

	free(text);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	name = malloc(sizeof(*name) + entry->size + 1);
	if (!name || array__push(&tree->names, name)) {
		free(name);
		return NULL;
	}
	name->index = tree->names.nr;
	memcpy(name->text, entry->key, entry->size + 1);
	return entry->pointer = name;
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

static uint64_t first_key(const struct source_name *name, struct source_site site)
{
	return hash_pair((uintptr_t)name, (uint64_t)site.discriminator << 32 | site.offset);
}

static bool source_node__is(const struct source_node *node, const struct source_name *name,
			    struct source_site site)
{
	return node->name == name && !memcmp(&node->site, &site, sizeof(site));
}

struct source_node *source_tree__find(const struct source_tree *tree, const source_nodes *list,
				      const struct source_name *name, struct source_site site)
{
	for (uint64_t key = first_key(name, site);; key++) {
		const struct map_entry *entry = map__find(&tree->children, (uintptr_t)list, key);

		if (!entry || source_node__is(entry->pointer, name, site))
			return entry ? entry->pointer : NULL;
	}
}

struct source_node *source_tree__child(struct source_tree *tree, source_nodes *list,
				       const struct source_name *name, struct source_site site)
{
	for (uint64_t key = first_key(name, site);; key++) {
		struct map_entry *entry = map__insert(&tree->children, (uintptr_t)list, key);
		struct source_node *node;

		if (!entry)
			return NULL;
		if (!entry->pointer)
			entry->pointer = source_tree__add(tree, list, name, site);
		node = entry->pointer;
		if (!node || source_node__is(node, name, site))
			return node;
	}
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static int source_tree__add_shares(struct source_tree *tree, source_nodes *sums,
				   const source_nodes *nodes, double share)
{
	array_for_each(node, nodes) {
		struct source_node *sum =
			source_tree__child(tree, sums, (*node)->name, (*node)->site);

		if (!sum || source_tree__add_share(tree, sum, *node, share))
			return -ENOMEM;
	}
	return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
int source_tree__add_share(struct source_tree *tree, struct source_node *sum,
			   const struct source_node *node, double share)
{
	sum->count = count_add(sum->count, share_of(node->count, share));
	sum->calls = count_add(sum->calls, share_of(node->calls, share));
	sum->function = sum->function ?: node->function;
	sum->is_direct |= node->is_direct;
	sum->can_inline |= node->can_inline;
	return source_tree__add_shares(tree, &sum->lines, &node->lines, share) ?:
		       source_tree__add_shares(tree, &sum->callees, &node->callees, share);
}

static int compare_heat(const void *left, const void *right)
{
	const struct source_node *a = *(struct source_node *const *)left;
	const struct source_node *b = *(struct source_node *const *)right;

	if (a->count != b->count || !a->name)
		return compare_u64(b->count, a->count);
	return strcmp(a->name->text, b->name->text) ?: memcmp(&a->site, &b->site, sizeof(a->site));
}

static int compare_sites(const void *left, const void *right)
{
	const struct source_site *a = &(*(struct source_node *const *)left)->site;
	const struct source_site *b = &(*(struct source_node *const *)right)->site;

	if (a->offset != b->offset)
		return compare_u64(a->offset, b->offset);
	return compare_u64(a->discriminator, b->discriminator) ?: compare_heat(left, right);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct source_name *const *)a)->text,
		      (*(struct source_name *const *)b)->text);
}

void source_tree__sort(struct source_tree *tree)
{
	array_for_each(node, &tree->nodes) {
		array__sort(&(*node)->lines, compare_sites);
		array__sort(&(*node)->callees, compare_sites);
	}
	array__sort(&tree->functions, compare_heat);
	array__sort(&tree->names, compare_names);
	for (size_t i = 0; i < tree->names.nr; i++)
		tree->names.items[i]->index = i + 1;
}

void source_tree__free(struct source_tree *tree)
{
	array_for_each(node, &tree->nodes) {
		array__free(&(*node)->lines);
		array__free(&(*node)->callees);
		free(*node);
	}
	array__free(&tree->nodes);
	array__free(&tree->functions);
	array__free(&tree->names);
	key_map__free(&tree->names_by_text, free);
	map__free(&tree->children);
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
	uint64_t lines = 0, functions = 0;

	array_for_each(node, &tree->nodes)
		lines += !(*node)->name && (*node)->count;
	array_for_each(function, &tree->functions)
		functions += (*function)->count || (*function)->calls;
	snprintf(job->result, sizeof(job->result), "counts of %s source line%s in %s function%s%s",
		 with_commas(lines).text, lines == 1 ? "" : "s", with_commas(functions).text,
		 functions == 1 ? "" : "s", remark);
}

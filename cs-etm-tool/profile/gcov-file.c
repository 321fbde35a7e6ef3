// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/gcov-file.h"

#define GCOV_MAGIC 0x67636461
#define TAG_SUMMARY 0xa8000000
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000
#define TAG_WORKING_SETS 0xaf000000
#define NR_WORKING_SETS 128
#define HISTOGRAM_OF_CALLS 7
#define NO_FILE UINT32_MAX
#define MILLION 1000000

struct writer {
	FILE *out;
	unsigned int version;
	const struct source_tree *tree;
	struct map defined; /* by name: the function that has it */
	ARRAY(const char *) files;
	struct key_map file_numbers; /* by base name, all that GCC compares: from 1 */
	ARRAY(uint64_t) counts;	     /* of all lines, highest first */
	uint64_t total;
};

/* The hottest lines that together make up some share of the total. */
struct working_set {
	uint64_t lines, sum, least;
};

static void put_word(const struct writer *writer, uint32_t value)
{
	value = htole32(value);
	fwrite(&value, sizeof(value), 1, writer->out);
}

/* GCC's counters are signed. */
static void put_count(const struct writer *writer, uint64_t count)
{
	count = min_u64(count, INT64_MAX);
	put_word(writer, count);
	put_word(writer, count >> 32);
}

/* A tag is followed by a length, which no reader uses. */
static void put_section(const struct writer *writer, uint32_t tag)
{
	put_word(writer, tag);
	put_word(writer, 0);
}

static void put_name(const struct writer *writer, const char *name)
{
	put_word(writer, strlen(name) + 1);
	fwrite(name, strlen(name) + 1, 1, writer->out);
}

static const char *writer__file_of(const struct writer *writer, const struct source_name *name)
{
	const struct map_entry *entry = map__find(&writer->defined, (uintptr_t)name, 0);
	const struct source_node *node = entry ? entry->pointer : NULL;

	return node && node->function && *node->function->declared.file ?
		       node->function->declared.file :
		       NULL;
}

static int writer__list_files(struct writer *writer)
{
	array_for_each(function, &writer->tree->functions) {
		struct map_entry *entry =
			map__insert(&writer->defined, (uintptr_t)(*function)->name, 0);

		if (!entry)
			return -ENOMEM;
		entry->pointer = *function;
	}
	array_for_each(name, &writer->tree->names) {
		const char *file = writer__file_of(writer, *name);
		struct key_entry *entry;

		if (!file)
			continue;
		entry = key_map__insert_string(&writer->file_numbers, basename(file));
		if (!entry || (!entry->value && array__push(&writer->files, file)))
			return -ENOMEM;
		entry->value = entry->value ?: writer->files.nr;
	}
	return 0;
}

static void put_symbol(const struct writer *writer, const struct source_name *name)
{
	const char *file = name ? writer__file_of(writer, name) : NULL;

	put_name(writer, name ? name->text : "");
	if (writer->version >= 3)
		put_word(writer,
			 file ? key_map__find_string(&writer->file_numbers, basename(file))->value -
					 1 :
				NO_FILE);
}

static void put_names(const struct writer *writer)
{
	put_section(writer, TAG_NAMES);
	if (writer->version >= 3) {
		put_word(writer, writer->files.nr);
		array_for_each(file, &writer->files)
			put_name(writer, *file);
	}
	put_word(writer, writer->tree->names.nr + 1);
	put_symbol(writer, NULL); /* GCC aborts if a function has the index 0 */
	array_for_each(name, &writer->tree->names)
		put_symbol(writer, *name);
}

static void put_site(const struct writer *writer, const struct source_node *node)
{
	put_word(writer, node->site.offset << 16 | node->site.discriminator);
}

/* GCC wants the targets of indirect calls only. */
static void put_line(const struct writer *writer, const struct source_node *line)
{
	uint32_t nr_targets = 0;

	array_for_each(target, &line->callees)
		nr_targets += !(*target)->is_direct;
	put_site(writer, line);
	put_word(writer, nr_targets);
	put_count(writer, line->count);
	array_for_each(target, &line->callees) {
		if ((*target)->is_direct)
			continue;
		put_word(writer, HISTOGRAM_OF_CALLS);
		put_count(writer, (*target)->name->index);
		put_count(writer, (*target)->count);
	}
}

// NOLINTNEXTLINE(misc-no-recursion): inlining is no deeper than the DWARF that is read
static void put_function(const struct writer *writer, const struct source_node *function)
{
	put_word(writer, function->name->index);
	put_word(writer, function->lines.nr);
	put_word(writer, function->callees.nr);
	array_for_each(line, &function->lines)
		put_line(writer, *line);
	array_for_each(inlined, &function->callees) {
		put_site(writer, *inlined);
		put_function(writer, *inlined);
	}
}

static int compare_descending(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)b, *(const uint64_t *)a);
}

static int writer__rank_lines(struct writer *writer)
{
	array_for_each(node, &writer->tree->nodes) {
		if ((*node)->name)
			continue;
		if (array__push(&writer->counts, (*node)->count))
			return -ENOMEM;
		writer->total = count_add(writer->total, (*node)->count);
	}
	array__sort(&writer->counts, compare_descending);
	return 0;
}

/* Grows @set until it holds @share millionths of the total. Equal lines join it together. */
static void working_set__grow(struct working_set *set, const struct writer *writer, uint64_t share)
{
	uint64_t wanted =
		writer->total / MILLION * share + writer->total % MILLION * share / MILLION;

	while (set->lines < writer->counts.nr && (set->sum < wanted || !set->lines ||
						  writer->counts.items[set->lines] == set->least)) {
		set->least = writer->counts.items[set->lines++];
		set->sum = count_add(set->sum, set->least);
	}
}

static void put_summary(const struct writer *writer)
{
	static const uint32_t shares[] = { 10000,  100000, 200000, 300000, 400000, 500000,
					   600000, 700000, 800000, 900000, 950000, 990000,
					   999000, 999900, 999990, 999999 };
	struct working_set set = {};
	uint64_t most_calls = 0;

	array_for_each(function, &writer->tree->functions)
		most_calls = max_u64(most_calls, (*function)->calls);
	put_word(writer, TAG_SUMMARY);
	put_count(writer, writer->total);
	put_count(writer, writer->counts.nr ? writer->counts.items[0] : 0);
	put_count(writer, most_calls);
	put_count(writer, writer->counts.nr);
	put_count(writer, writer->tree->functions.nr);
	put_count(writer, ARRAY_SIZE(shares));
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		working_set__grow(&set, writer, shares[i]);
		put_word(writer, shares[i]);
		put_count(writer, set.least);
		put_count(writer, set.lines);
	}
}

/* GCC stops reading before these, but AutoFDO's tools for merging and dumping insist on them. */
static void put_working_sets(const struct writer *writer)
{
	struct working_set set = {};

	put_section(writer, TAG_WORKING_SETS);
	for (uint64_t i = 1; i <= NR_WORKING_SETS; i++) {
		working_set__grow(&set, writer, i * MILLION / NR_WORKING_SETS);
		put_word(writer, set.lines);
		put_count(writer, set.least);
	}
}

static void put_file(const struct writer *writer)
{
	put_word(writer, GCOV_MAGIC);
	put_word(writer, writer->version);
	put_word(writer, 0);
	if (writer->version >= 3)
		put_summary(writer);

	put_names(writer);

	put_section(writer, TAG_FUNCTIONS);
	put_word(writer, writer->tree->functions.nr);
	array_for_each(function, &writer->tree->functions) {
		put_count(writer, (*function)->calls);
		if (writer->version >= 3)
			put_count(writer, 0); /* when it first ran is not known */
		put_function(writer, *function);
	}

	put_section(writer, TAG_MODULES);
	put_word(writer, 0);
	put_working_sets(writer);
}

int gcov_file__write(FILE *out, unsigned int version, const struct source_tree *tree)
{
	struct writer writer = { .out = out, .version = version, .tree = tree };
	int err = writer__rank_lines(&writer) ?: writer__list_files(&writer);

	if (!err)
		put_file(&writer);
	map__free(&writer.defined);
	array__free(&writer.files);
	key_map__free(&writer.file_numbers, NULL);
	array__free(&writer.counts);
	return err;
}

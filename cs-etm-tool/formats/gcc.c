// SPDX-License-Identifier: GPL-2.0
/*
 * The gcov file of -fauto-profile, in little-endian words. No one file suits every GCC, so the
 * compiler that built the binary decides what is written.
 */
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/source-tree.h"
#include "cs-etm-tool/symbols/demangle.h"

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
	struct source_tree tree;
	ARRAY(uint64_t) counts; /* of all lines, highest first */
	uint64_t total;
};

/* The hottest lines that together make up some share of the total. */
struct working_set {
	uint64_t lines, sum, least;
};

/* C++ functions that are local to a file have no linkage name in DWARF, but do have a symbol. */
static char *assembler_name(struct program *program, const struct source_function *function)
{
	const struct symbol *symbol =
		function->caller ? NULL : program__symbol(program, function->entry);
	bool from_symbol = symbol && symbol->address == function->entry &&
			   !strncmp(symbol->name, "_Z", 2) && strncmp(function->name, "_Z", 2);
	char *name = strdup(from_symbol ? symbol->name : function->name);

	if (name)
		name_base_variant(name);
	return name;
}

static char *name_in_version_2(struct program *program, const struct source_function *function)
{
	static const char *const suffixes[] = { ".", NULL };

	return cut_suffixes(assembler_name(program, function), suffixes);
}

/* Here only the suffixes of clones that are made after the profile is read fall away. */
static char *name_in_version_3(struct program *program, const struct source_function *function)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".lto_priv.", ".part.",
						NULL };

	return cut_suffixes(assembler_name(program, function), suffixes);
}

/* GCC 12 puts discriminators in DWARF, but looks every line up without one. */
static uint32_t no_discriminator(uint32_t encoded, uint32_t *factor)
{
	(void)encoded;
	*factor = 1;
	return 0;
}

static uint32_t short_discriminator(uint32_t encoded, uint32_t *factor)
{
	*factor = 1;
	return encoded & 0xffff;
}

static const struct generation {
	unsigned long first_gcc;
	unsigned int version;
	const char *remark;
	char *(*name)(struct program *program, const struct source_function *function);
	uint32_t (*discriminator)(uint32_t encoded, uint32_t *factor);
} generations[] = {
	{ 1, 2, ", for GCC 12", name_in_version_2, no_discriminator },
	{ 13, 2, ", for GCC 13 to 15", name_in_version_2, short_discriminator },
	{ 16, 3, ", for GCC 16", name_in_version_3, short_discriminator },
};

/* From "GNU C17 12.2.0 -O2". 0 for any other compiler. */
static unsigned long gcc_major(const char *producer)
{
	const char *version = strncmp(producer, "GNU ", 4) ? NULL : strchr(producer + 4, ' ');

	return version && strncmp(producer, "GNU AS ", 7) ? strtoul(version, NULL, 10) : 0;
}

/* Libraries that were linked in may come from another GCC, so the code that ran most decides. */
static const struct generation *choose_generation(const struct heat *heat)
{
	uint64_t votes[ARRAY_SIZE(generations)] = {};
	size_t best = 0;

	array_for_each(step, &heat->steps) {
		const struct source_function *function =
			step->count ? program__function(heat->program, step->start) : NULL;
		unsigned long major = function ? gcc_major(function->producer) : 0;

		for (size_t i = ARRAY_SIZE(generations); i--;) {
			if (major < generations[i].first_gcc)
				continue;
			votes[i] = count_add(votes[i], step->count);
			best = votes[i] > votes[best] ? i : best;
			break;
		}
	}
	return &generations[best];
}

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
	if (writer->version >= 3)
		put_word(writer, NO_FILE);
}

static void put_site(const struct writer *writer, const struct source_node *node)
{
	put_word(writer, node->site.offset << 16 | node->site.discriminator);
}

// NOLINTNEXTLINE(misc-no-recursion): inlining is no deeper than the DWARF that is read
static void put_function(const struct writer *writer, const struct source_node *function)
{
	put_word(writer, function->name->index);
	put_word(writer, function->lines.nr);
	put_word(writer, function->callees.nr);
	array_for_each(line, &function->lines) {
		put_site(writer, *line);
		put_word(writer, (*line)->callees.nr);
		put_count(writer, (*line)->count);
		array_for_each(target, &(*line)->callees) {
			put_word(writer, HISTOGRAM_OF_CALLS);
			put_count(writer, (*target)->name->index);
			put_count(writer, (*target)->count);
		}
	}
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
	array_for_each(node, &writer->tree.nodes) {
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

	array_for_each(function, &writer->tree.functions)
		most_calls = max_u64(most_calls, (*function)->calls);
	put_word(writer, TAG_SUMMARY);
	put_count(writer, writer->total);
	put_count(writer, writer->counts.nr ? writer->counts.items[0] : 0);
	put_count(writer, most_calls);
	put_count(writer, writer->counts.nr);
	put_count(writer, writer->tree.functions.nr);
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

	put_section(writer, TAG_NAMES);
	if (writer->version >= 3)
		put_word(writer, 0); /* source files: functions of one name share a profile */
	put_word(writer, writer->tree.names.nr + 1);
	put_name(writer, ""); /* GCC aborts if a function has the index 0 */
	array_for_each(name, &writer->tree.names)
		put_name(writer, (*name)->text);

	put_section(writer, TAG_FUNCTIONS);
	put_word(writer, writer->tree.functions.nr);
	array_for_each(function, &writer->tree.functions) {
		put_count(writer, (*function)->calls);
		if (writer->version >= 3)
			put_count(writer, 0); /* when it first ran is not known */
		put_function(writer, *function);
	}

	put_section(writer, TAG_MODULES);
	put_word(writer, 0);
	put_working_sets(writer);
}

static int write_profile(struct format_job *job, const struct heat *heat)
{
	const struct generation *generation = choose_generation(heat);
	struct writer writer = { .out = job->out, .version = generation->version };
	struct source_dialect dialect = {
		.name = generation->name,
		.discriminator = generation->discriminator,
		.rejoins_clones = true,
		.only_indirect_calls = true,
		.drops_line_0 = true,
	};
	int err = source_tree__build(&writer.tree, heat, &dialect) ?: writer__rank_lines(&writer);

	if (!err) {
		put_file(&writer);
		source_tree__describe(&writer.tree, generation->remark, job);
	}
	source_tree__free(&writer.tree);
	array__free(&writer.counts);
	return err;
}

static int write_gcc(struct format_job *job)
{
	return heat__write(job, write_profile);
}

PROFILE_FORMAT(gcc) = {
	.name = "gcc",
	.summary = "gcov file for gcc -fauto-profile, GCC 12 and later",
	.source = FORMAT_ONE_BINARY,
	.not_text = true,
	.write = write_gcc,
};

// SPDX-License-Identifier: GPL-2.0
/*
 * The gcov file of -fauto-profile, in little-endian words. No one file suits every GCC, so the
 * compiler that built the binary decides what is written.
 */
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/source-profile.h"
#include "cs-etm-tool/symbols/demangle.h"

#define KNOB(name, value) (getenv(name) ? atoi(getenv(name)) : (value))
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
	struct map named; /* by name: the function that has it */
	ARRAY(const char *) files;
	struct key_map
		file_numbers; /* by base name, all that GCC compares: its place in @files, from 1 */
	ARRAY(uint64_t) counts; /* of all lines, highest first */
	uint64_t total;
};

/* The hottest lines that together make up some share of the total. */
struct working_set {
	uint64_t lines, sum, least;
};

/* C++ functions that are local to a file have no linkage name in DWARF, but do have a symbol. */
static char *assembler_name(const struct source_function *function)
{
	bool from_symbol = (!function->caller || KNOB("K_SYM", 1)) && function->symbol &&
			   !strncmp(function->symbol, "_Z", 2) && strncmp(function->name, "_Z", 2);
	char *name = strdup(from_symbol ? function->symbol : function->name);

	if (name)
		name_base_variant(name);
	return name;
}

static char *name_in_version_2(const struct source_function *function)
{
	static const char *const suffixes[] = { ".", NULL };

	return cut_suffixes(assembler_name(function), suffixes);
}

/* Here only the suffixes of clones that are made after the profile is read fall away. */
static char *name_in_version_3(const struct source_function *function)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".lto_priv.",
						".part.", ".cold",	 NULL };

	return cut_suffixes(assembler_name(function), suffixes);
}

static uint32_t short_discriminator(uint32_t encoded, uint32_t *factor)
{
	*factor = 1;
	return encoded & 0xffff;
}

/* From the lowest bit: 8 for the block, 7 for how many passes one stands for, 11 for the copy. */
static uint32_t base_discriminator(uint32_t encoded, uint32_t *factor)
{
	*factor = (encoded >> 8 & 0x7f) ?: 1;
	return encoded & 0xff;
}

static bool gcc_count(const struct line_count *line, uint64_t *count)
{
	int mode = KNOB("K_MIX", 0);

	*count = line->count;
	if ((int)line->evidence < KNOB("K_EV", 0) || line->in_doubt)
		return false;
	if (line->has_rare_part && line->busy_blocks <= KNOB("K_HOT", 2)) {
		*count = line->rare;
		return KNOB("K_COV", 0) == 2 || (KNOB("K_COV", 0) && line->shares_block);
	}
	if (line->least >= line->count / 2 || !mode || line->loops)
		return true;
	if (mode == 3 || (mode < 3 && line->shares_block))
		*count = line->least;
	return !(mode == 4 || (mode == 2 && !line->shares_block));
}

/* GCC 12 puts discriminators in DWARF, but looks every line up without one. */
static const struct generation {
	unsigned long first_gcc;
	unsigned int version;
	const char *remark;
	char *(*name)(const struct source_function *function);
	discriminator_fn discriminator;
} generations[] = {
	{ 1, 2, ", for GCC 12", name_in_version_2, no_discriminator },
	{ 13, 2, ", for GCC 13 to 15", name_in_version_2, short_discriminator },
	{ 16, 3, ", for GCC 16", name_in_version_3, base_discriminator },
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
		unsigned long major = function ? gcc_major(function->origin->producer) : 0;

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
}

static const char *writer__file_of(const struct writer *writer, const struct source_name *name)
{
	const struct map_entry *entry = map__find(&writer->named, (uintptr_t)name, 0);
	const struct source_node *node = entry ? entry->pointer : NULL;

	return node && node->function && *node->function->declared.file ?
		       node->function->declared.file :
		       NULL;
}

static int writer__list_files(struct writer *writer)
{
	array_for_each(name, &writer->tree.names) {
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
	put_word(writer, writer->tree.names.nr + 1);
	put_symbol(writer, NULL); /* GCC aborts if a function has the index 0 */
	array_for_each(name, &writer->tree.names)
		put_symbol(writer, *name);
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

	put_names(writer);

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

/*
 * A name may stand only once, and the hottest function keeps it. GCC 16 knows the others by their
 * files, once it has dropped the suffix that LTO would have given them. Older ones cannot.
 */
static int writer__settle_namesakes(struct writer *writer)
{
	source_nodes *functions = &writer->tree.functions;
	size_t nr = 0;

	array_for_each(each, functions) {
		struct source_node *function = *each;
		struct map_entry *entry;
		char *text;

		if (map__find(&writer->named, (uintptr_t)function->name, 0)) {
			if (writer->version < 3)
				continue;
			if (asprintf(&text, "%s.lto_priv.%zu", function->name->text, nr) < 0)
				return -ENOMEM;
			function->name = source_tree__name(&writer->tree, text);
		}
		entry = function->name ? map__insert(&writer->named, (uintptr_t)function->name, 0) :
					 NULL;
		if (!entry)
			return -ENOMEM;
		entry->pointer = functions->items[nr++] = function;
	}
	functions->nr = nr;
	return 0;
}

/* Before GCC 16, a function that is not listed gets guessed counts; an empty one is cold. */
static int writer__add_idle_functions(struct writer *writer, const struct heat *heat)
{
	const struct symbol *symbols;
	size_t nr = program__symbols(heat->program, &symbols);

	for (const struct symbol *symbol = symbols; symbol < symbols + nr; symbol++) {
		struct source_function function = { .name = symbol->name };
		const struct source_name *name;

		if (symbol->is_plt ||
		    heat__most(heat, symbol->address, symbol->address + symbol->size))
			continue;
		name = source_tree__name(&writer->tree, name_in_version_2(&function));
		if (!name || (!map__find(&writer->named, (uintptr_t)name, 0) &&
			      !source_tree__child(&writer->tree, &writer->tree.functions, name,
						  (struct source_site){})))
			return -ENOMEM;
	}
	return 0;
}

static int write_profile(struct format_job *job, const struct heat *heat)
{
	const struct generation *generation = choose_generation(heat);
	struct writer writer = { .out = job->out, .version = generation->version };
	struct source_dialect dialect = {
		.name = generation->name,
		.discriminator = generation->discriminator,
		.count = gcc_count,
		.only_indirect_calls = true,
		.repeats_inlined = generation->version < 3, /* GCC 16 does that itself */
		.keeps_namesakes_apart = true,
	};
	int err = source_profile__build(&writer.tree, heat, &dialect);

	err = err ?: writer__settle_namesakes(&writer);
	if (!err && writer.version < 3 && KNOB("K_IDLE", 1))
		err = writer__add_idle_functions(&writer, heat);
	err = err ?: writer__rank_lines(&writer);
	err = err ?: writer__list_files(&writer);
	if (!err) {
		put_file(&writer);
		source_tree__describe(&writer.tree, generation->remark, job);
	}
	source_tree__free(&writer.tree);
	map__free(&writer.named);
	array__free(&writer.files);
	key_map__free(&writer.file_numbers, NULL);
	array__free(&writer.counts);
	return err;
}

static int write_gcc(struct format_job *job)
{
	return format_job__write_lines(job, REACH_NEEDS_FUNCTIONS, write_profile);
}

PROFILE_FORMAT(gcc) = {
	.name = "gcc",
	.summary = "gcov file for gcc -fauto-profile, GCC 12 and later",
	.source = FORMAT_ONE_BINARY,
	.not_text = true,
	.write = write_gcc,
};

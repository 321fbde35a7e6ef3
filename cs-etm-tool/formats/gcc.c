// SPDX-License-Identifier: GPL-2.0
/* No one profile suits every GCC, so the compiler that built the binary decides what is written. */
#include "cs-etm-tool/profile/gcov-file.h"
#include "cs-etm-tool/profile/inline-hints.h"
#include "cs-etm-tool/profile/source-profile.h"
#include "cs-etm-tool/symbols/demangle.h"

/* C++ functions that are local to a file have no linkage name in DWARF, but do have a symbol. */
static char *assembler_name(const struct source_function *function)
{
	bool from_symbol = function->symbol && !strncmp(function->symbol, "_Z", 2) &&
			   strncmp(function->name, "_Z", 2);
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

/*
 * GCC gives a block the highest count of its lines, and later raises a count that is too low, but
 * lowers none. So it does better to work out a line itself than from a count that fits only a part.
 * What became a conditional select gets even odds, which keeps it one.
 */
static bool gcc_count(const struct line_count *line, uint64_t *count)
{
	*count = line->may_be_ahead ? line->count / 2 : line->count;
	return !line->in_doubt && !line->is_uneven;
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

/*
 * A name may stand only once, and the hottest function keeps it. GCC 16 knows the others by their
 * files, once it has dropped the suffix that LTO would have given them. Older ones cannot.
 */
static int settle_namesakes(struct source_tree *tree, unsigned int version, struct map *named)
{
	source_nodes *functions = &tree->functions;
	size_t nr = 0;

	array_for_each(each, functions) {
		struct source_node *function = *each;
		struct map_entry *entry;
		char *text;

		if (map__find(named, (uintptr_t)function->name, 0)) {
			if (version < 3)
				continue;
			if (asprintf(&text, "%s.lto_priv.%zu", function->name->text, nr) < 0)
				return -ENOMEM;
			function->name = source_tree__name(tree, text);
		}
		entry = function->name ? map__insert(named, (uintptr_t)function->name, 0) : NULL;
		if (!entry)
			return -ENOMEM;
		functions->items[nr++] = function;
	}
	functions->nr = nr;
	return 0;
}

/* Before GCC 16, a function that is not listed gets guessed counts; an empty one is cold. */
static int add_idle_functions(struct source_tree *tree, const struct heat *heat,
			      const struct map *named)
{
	const struct symbol *symbols;
	size_t nr = program__symbols(heat->program, &symbols);

	for (const struct symbol *symbol = symbols; symbol < symbols + nr; symbol++) {
		struct source_function function = { .name = symbol->name };
		const struct source_name *name;

		if (symbol->is_plt ||
		    heat__most(heat, symbol->address, symbol->address + symbol->size))
			continue;
		name = source_tree__name(tree, name_in_version_2(&function));
		if (!name ||
		    (!map__find(named, (uintptr_t)name, 0) &&
		     !source_tree__child(tree, &tree->functions, name, (struct source_site){})))
			return -ENOMEM;
	}
	return 0;
}

static int write_profile(struct format_job *job, const struct heat *heat)
{
	const struct generation *generation = choose_generation(heat);
	struct source_dialect dialect = {
		.name = generation->name,
		.discriminator = generation->discriminator,
		.count = gcc_count,
		.repeats_inlined = generation->version < 3, /* GCC 16 does that itself */
		.keeps_namesakes_apart = true,
	};
	struct source_tree tree = {};
	struct map named = {}; /* the names of its functions */
	int err = source_profile__build(&tree, heat, &dialect);

	if (!err && generation->version < 3)
		err = source_tree__hint_inlining(&tree, heat);
	err = err ?: settle_namesakes(&tree, generation->version, &named);
	if (!err && generation->version < 3)
		err = add_idle_functions(&tree, heat, &named);
	err = err ?: gcov_file__write(job->out, generation->version, &tree);
	source_tree__describe(&tree, generation->remark, job);
	source_tree__free(&tree);
	map__free(&named);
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

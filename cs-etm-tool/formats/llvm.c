// SPDX-License-Identifier: GPL-2.0
/* The text sample profile. Weights are made as by llvm-profgen, to which Clang is tuned. */
#include <inttypes.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/field.h"
#include "cs-etm-tool/profile/source-profile.h"

#define SHOULD_BE_INLINED 2

/* Clang looks a function up without the suffixes of ThinLTO's renaming and of partial inlining. */
static char *llvm_name(const struct source_function *function)
{
	static const char *const suffixes[] = { ".llvm.", ".part.", NULL };

	return cut_suffixes(strdup(function->name), suffixes);
}

/* A discriminator packs several numbers, lowest first: each in 1, 7 or 14 bits. */
static uint32_t take_component(uint32_t *bits)
{
	uint32_t all = *bits, low = all >> 1 & 0x1f;

	if (all & 1) {
		*bits = all >> 1;
		return 0;
	}
	*bits = all >> (all & 0x40 ? 14 : 7);
	return all & 0x40 ? (all >> 2 & 0xfe0) | low : low;
}

/* The second number says how many times a loop was unrolled or vectorised. */
static uint32_t unpack_discriminator(uint32_t encoded, uint32_t *factor)
{
	uint32_t base = take_component(&encoded);

	*factor = take_component(&encoded) ?: 1;
	return base;
}

static uint32_t whole_discriminator(uint32_t encoded, uint32_t *factor)
{
	*factor = 1;
	return encoded;
}

/* Clang takes the count of an inlined call from the function that was inlined. */
static bool llvm_count(const struct line_count *line, uint64_t *count)
{
	*count = line->count;
	return line->evidence != LINE_HAS_CALL;
}

/* At the start of a name, these would make it a comment, a context, a count or metadata. */
static int write_name_and_count(FILE *out, const struct source_node *node)
{
	const char *name = node->name->text;

	if (*name && strchr("#[!0123456789", *name))
		fprintf(out, "\\x%02x", *name++);
	if (write_field(out, name, " :"))
		return -ENOMEM;
	fprintf(out, ":%" PRIu64, node->count);
	return 0;
}

static void write_site(FILE *out, const struct source_node *node, int depth)
{
	fprintf(out, "%*s%" PRIu32, depth, "", node->site.offset);
	if (node->site.discriminator)
		fprintf(out, ".%" PRIu32, node->site.discriminator);
	fputs(": ", out);
}

// NOLINTNEXTLINE(misc-no-recursion): inlining is no deeper than the DWARF that is read
static int write_function(FILE *out, const struct source_node *function, int depth)
{
	int err = write_name_and_count(out, function);

	if (depth == 1)
		fprintf(out, ":%" PRIu64, function->calls);
	fputc('\n', out);
	array_for_each(line, &function->lines) {
		write_site(out, *line, depth);
		fprintf(out, "%" PRIu64, (*line)->count);
		array_for_each(target, &(*line)->callees) {
			fputc(' ', out);
			err = err ?: write_name_and_count(out, *target);
		}
		fputc('\n', out);
	}
	array_for_each(inlined, &function->callees) {
		write_site(out, *inlined, depth);
		err = err ?: write_function(out, *inlined, depth + 1);
	}
	/* Any such mark also turns on Clang's inference by flow, and its ext-TSP layout. */
	if (depth > 1 && function->calls)
		fprintf(out, "%*s!Attributes: %d\n", depth, "", SHOULD_BE_INLINED);
	return err;
}

static int write_profile(struct format_job *job, const struct heat *heat)
{
	struct source_dialect dialect = { .name = llvm_name,
					  .discriminator = unpack_discriminator,
					  .count = llvm_count };
	struct source_tree tree = {};
	uint64_t address;
	int err;

	if (program__has_section(heat->program, ".pseudo_probe_desc"))
		return fail(
			-EOPNOTSUPP,
			"%s was built with pseudo probes, which take the place of lines. Use --format llvm-profgen",
			program__path(heat->program));
	if (program__find_name(heat->program, "__llvm_fs_discriminator__", &address))
		dialect.discriminator = whole_discriminator;
	err = source_profile__build(&tree, heat, &dialect);
	array_for_each(function, &tree.functions)
		err = err ?: write_function(job->out, *function, 1);
	source_tree__describe(&tree, "", job);
	source_tree__free(&tree);
	return err;
}

static int write_llvm(struct format_job *job)
{
	return format_job__write_lines(job, REACH_NEEDS_FUNCTIONS, write_profile);
}

PROFILE_FORMAT(llvm) = {
	.name = "llvm",
	.summary = "text sample profile for clang -fprofile-sample-use",
	.source = FORMAT_ONE_BINARY,
	.write = write_llvm,
};

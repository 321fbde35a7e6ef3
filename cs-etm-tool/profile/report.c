// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/report.h"

#include "cs-etm-base/printable.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/choice.h"
#include "cs-etm-tool/profile/function-sums.h"

#define TOP_FUNCTIONS 25
#define NAME_COLUMNS 32
#define SHORT_BUILD_ID 6

struct hot_function {
	const struct profile_binary *binary;
	char *name;
	uint64_t instructions;
};

/* The hottest so far, hottest first. */
struct top {
	struct hot_function functions[TOP_FUNCTIONS + 1];
	size_t nr;
};

static int compare_ranks(const void *a, const void *b)
{
	const struct rank *x = a, *y = b;

	return compare_u64(y->instructions, x->instructions) ?:
		       compare_u64(x->binary->id.index, y->binary->id.index);
}

int rank_binaries(const struct profile *profile, ranking *ranks)
{
	if (array__reserve(ranks, profile->binaries.nr))
		return -ENOMEM;
	array_for_each(binary, &profile->binaries)
		if (profile_binary__ran(*binary))
			ranks->items[ranks->nr++] =
				(struct rank){ *binary, profile_binary__instructions(*binary) };
	array__sort(ranks, compare_ranks);
	return 0;
}

static bool top__admits(const struct top *top, uint64_t instructions)
{
	return instructions >
	       (top->nr < TOP_FUNCTIONS ? 0 : top->functions[top->nr - 1].instructions);
}

static int top__add(struct top *top, const struct profile_binary *binary, const char *name,
		    uint64_t instructions)
{
	struct hot_function function = { binary, strdup(name), instructions };
	size_t i;

	if (!function.name)
		return -ENOMEM;
	for (i = top->nr; i && top->functions[i - 1].instructions < instructions; i--)
		top->functions[i] = top->functions[i - 1];
	top->functions[i] = function;
	if (top->nr < TOP_FUNCTIONS)
		top->nr++;
	else
		free(top->functions[TOP_FUNCTIONS].name);
	return 0;
}

/* @program may be NULL. */
static int add_functions(struct top *top, const struct profile_binary *binary,
			 struct program *program)
{
	function_sums sums = {};
	int err = function_sums__add_up(&sums, binary, program);

	array_for_each(sum, &sums)
		if (!err && top__admits(top, sum->counts[MEASURE_INSTRUCTIONS]))
			err = top__add(top, binary,
				       sum->symbol ? symbol__demangled(sum->symbol) : "[no symbol]",
				       sum->counts[MEASURE_INSTRUCTIONS]);
	array__free(&sums);
	return err;
}

static int find_top(const struct format_job *job, const ranking *ranks, struct top *top)
{
	int err = 0;

	/* No function is hotter than its binary, so cold binaries are never opened. */
	for (size_t i = 0; i < ranks->nr && !err && top__admits(top, ranks->items[i].instructions);
	     i++) {
		const struct profile_binary *binary = ranks->items[i].binary;
		struct program *program;

		if (program__open_binary(&binary->id, binary->twin, job->paths, &program))
			program = NULL;
		err = add_functions(top, binary, program);
		if (program)
			program__close(program);
	}
	return err;
}

/* Names come from the input, so they must not steer the terminal. */
static void print_name(FILE *out, const char *name, int columns)
{
	columns -= print_printable(out, name);
	fprintf(out, "%*s", columns > 0 ? columns : 0, "");
}

static void print_row(FILE *out, uint64_t instructions, uint64_t total, const char *first,
		      int columns, const char *second)
{
	fprintf(out, "%6.2f%%  %17s  ", total ? 100.0 * (double)instructions / (double)total : 0.0,
		with_commas(instructions).text);
	print_name(out, first, columns);
	fputs("  ", out);
	print_name(out, second, 0);
	putc('\n', out);
}

static void print_report(FILE *out, const ranking *ranks, const struct top *top)
{
	unsigned int quality = 0;
	uint64_t total = 0;

	array_for_each(rank, ranks) {
		total = count_add(total, rank->instructions);
		quality |= rank->binary->quality;
	}
	fprintf(out, "%s instructions%s%s\n", with_commas(total).text,
		quality & PROFILE_SAMPLED ? ", estimated from branch stacks" : "",
		quality & PROFILE_LOSSY ? "; more ran in trace that was lost" : "");

	fprintf(out, "\n  Share       Instructions  %-*s  Binary\n", 2 * SHORT_BUILD_ID,
		"Build ID");
	array_for_each(rank, ranks) {
		const struct cs_etm_binary *id = &rank->binary->id;

		print_row(out, rank->instructions, total,
			  build_id_text(id->build_id, min_u64(id->build_id_size, SHORT_BUILD_ID))
				  .text,
			  2 * SHORT_BUILD_ID, id->path);
	}

	fprintf(out, "\n  Share       Instructions  %-*s  Binary\n", NAME_COLUMNS, "Function");
	for (size_t i = 0; i < top->nr; i++)
		print_row(out, top->functions[i].instructions, total, top->functions[i].name,
			  NAME_COLUMNS, basename(top->functions[i].binary->id.path));
}

static int write_report(struct format_job *job)
{
	struct top top = {};
	ranking ranks = {};
	int err;

	if (job->binary)
		err = array__push(&ranks, (struct rank){ job->binary, profile_binary__instructions(
									      job->binary) });
	else
		err = rank_binaries(job->profile, &ranks);
	err = err ?: find_top(job, &ranks, &top);
	if (!err)
		print_report(job->out, &ranks, &top);
	for (size_t i = 0; i < top.nr; i++)
		free(top.functions[i].name);
	array__free(&ranks);
	return err;
}

const struct format report_format = {
	.source = FORMAT_ALL_BINARIES,
	.write = write_report,
};

// SPDX-License-Identifier: GPL-2.0
/* An lcov tracefile, as geninfo(1) describes it. */
#include <inttypes.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/coverage.h"
#include "cs-etm-tool/profile/field.h"
#include "cs-etm-tool/profile/format.h"

struct totals {
	uint64_t found, hit;
};

static void totals__add(struct totals *totals, uint64_t count)
{
	totals->found++;
	totals->hit += count > 0;
}

static void totals__write(const struct totals *totals, FILE *out, const char *prefix)
{
	fprintf(out, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", prefix, totals->found, prefix,
		totals->hit);
}

static int write_function(FILE *out, const char *key, uint64_t number,
			  const struct covered_function *function)
{
	int err;

	fprintf(out, "%s:%" PRIu64 ",", key, number);
	err = write_field(out, function->name, ",");
	if (function->has_namesake)
		fprintf(out, "@%" PRIu64, function->line);
	fputc('\n', out);
	return err;
}

static int write_functions(FILE *out, const struct covered_file *file)
{
	struct totals totals = {};
	int err = 0;

	array_for_each(function, &file->functions)
		err = err ?: write_function(out, "FN", function->line, function);
	array_for_each(function, &file->functions) {
		err = err ?: write_function(out, "FNDA", function->calls, function);
		totals__add(&totals, function->calls);
	}
	totals__write(&totals, out, "FN");
	return err;
}

/* Each branch instruction of a line is a block, with two ways out: falling through, and taken. */
static void write_branches(FILE *out, const struct covered_file *file)
{
	struct totals totals = {};
	unsigned int block = 0;

	array_for_each(branch, &file->branches) {
		const uint64_t ways[] = { branch->not_taken, branch->taken };

		block = branch > file->branches.items && branch[-1].line == branch->line ?
				block + 1 :
				0;
		for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
			fprintf(out, "BRDA:%" PRIu64 ",%u,%zu,", branch->line, block, way);
			if (branch->taken || branch->not_taken)
				fprintf(out, "%" PRIu64 "\n", ways[way]);
			else
				fputs("-\n", out);
			totals__add(&totals, ways[way]);
		}
	}
	totals__write(&totals, out, "BR");
}

static int write_file(FILE *out, const struct covered_file *file, struct totals *all)
{
	struct totals totals = {};
	int err;

	fputs("SF:", out);
	err = write_field(out, file->path, "");
	fputc('\n', out);
	err = err ?: write_functions(out, file);
	write_branches(out, file);
	array_for_each(line, &file->lines) {
		fprintf(out, "DA:%" PRIu64 ",%" PRIu64 "\n", line->line, line->count);
		totals__add(&totals, line->count);
		totals__add(all, line->count);
	}
	totals__write(&totals, out, "L");
	fputs("end_of_record\n", out);
	return err;
}

/* Tells the user how far counts of that enum profile_quality hold, and returns the test's name. */
static const char *judge_quality(unsigned int quality)
{
	if (!(quality & (PROFILE_LOSSY | PROFILE_SAMPLED)))
		return "";
	message("the coverage is a lower bound: %s", quality & PROFILE_SAMPLED ?
							     "branch stacks only sample what ran" :
							     "trace was lost");
	return "lower_bound";
}

static int write_coverage(struct format_job *job, const struct heat *heat)
{
	struct coverage coverage;
	struct totals lines = {};
	int err = coverage__build(&coverage, heat);

	if (!err) {
		fprintf(job->out, "TN:%s\n", judge_quality(job->binary->quality));
		array_for_each(file, &coverage.files)
			if ((*file)->lines.nr)
				err = err ?: write_file(job->out, *file, &lines);
		snprintf(job->result, sizeof(job->result), "%s of %s lines ran (%.1f%%)",
			 with_commas(lines.hit).text, with_commas(lines.found).text,
			 100.0 * lines.hit / lines.found);
	}
	coverage__free(&coverage);
	return err;
}

static int write_lcov(struct format_job *job)
{
	return format_job__write_lines(job, REACH_NEEDS_LINES, write_coverage);
}

PROFILE_FORMAT(lcov) = {
	.name = "lcov",
	.summary = "line, function and branch coverage for genhtml",
	.source = FORMAT_ONE_BINARY,
	.write = write_lcov,
};

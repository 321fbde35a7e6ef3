// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/output.h"
#include "cs-etm-tool/profile/inputs.h"
#include "cs-etm-tool/profile/report.h"
#include "cs-etm-tool/progress.h"
#include "cs-etm-tool/verb.h"

enum {
	FLAG_BINARY = FLAG_LONG_ONLY,
	FLAG_FORMAT,
	FLAG_KERNEL,
	FLAG_USER
};

struct request {
	const char *output, *binary;
	const struct format *format;
	enum code_side side;
};

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "where to write (default -, standard output)" },
	{ FLAG_BINARY, "binary", "WHICH",
	  "the binary to profile: its path, file name or\nbuild ID, or an unstripped file of the same build" },
	{ FLAG_FORMAT, "format", "NAME", "one of the formats above" },
	{ FLAG_KERNEL, "kernel", NULL, "only the code of the kernel and its modules" },
	{ FLAG_USER, "user", NULL, "only the code of programs and libraries" },
	{},
};

static const struct format *parse_format(const char *name)
{
	const char **names = calloc(format__count() + 1, sizeof(*names));
	const struct format *format;

	if (!names)
		exit(fail(EXIT_FAILURE, "out of memory"));
	for (size_t i = 0; i < format__count(); i++)
		names[i] = format__at(i)->name;
	format = format__at(parse_choice("--format", name, names));
	free((void *)names);
	return format;
}

static void set_flag(void *context, int key, const char *value)
{
	struct request *request = context;

	if (key == 'o') {
		request->output = value;
	} else if (key == FLAG_FORMAT) {
		request->format = parse_format(value);
	} else if (key == FLAG_KERNEL || key == FLAG_USER) {
		enum code_side side = key == FLAG_KERNEL ? SIDE_KERNEL : SIDE_USER;

		if (request->side && request->side != side)
			usage_error("choose one of --kernel and --user");
		request->side = side;
	} else {
		if (request->binary || !*value)
			usage_error("--binary takes one binary");
		request->binary = value;
	}
}

/* The caller frees it. */
static char *describe(void)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		exit(fail(EXIT_FAILURE, "out of memory"));
	fputs("Counts every straight run and taken branch. -i may be repeated, and takes CoreSight\n"
	      "recordings, `perf record -b` files, injected files and counts files in any mix.\n"
	      "Without --format, prints the hottest binaries and functions. Formats:\n\n",
	      out);
	for (size_t i = 0; i < format__count(); i++)
		fprintf(out, "  %-14s%s\n", format__at(i)->name, format__at(i)->summary);
	if (fclose(out))
		exit(fail(EXIT_FAILURE, "out of memory"));
	return text;
}

static void parse(struct options *options, struct request *request, int argc, char **argv)
{
	char *description = describe();
	const struct syntax syntax = {
		.usage = "[-i FILE]... [--binary WHICH] [--format NAME] [-o FILE] [OPTIONS]",
		.description = description,
		.examples =
			"  cs-etm profile\n"
			"  cs-etm profile --binary ./app --format gcc -o app.afdo\n"
			"  cs-etm profile --format counts -o monday.counts\n"
			"  cs-etm profile -i monday.counts -i perf.data --binary app --format bolt -o app.txt\n",
		.flags = flags,
		.set = set_flag,
		.many_inputs = true,
	};

	options__parse(options, &syntax, request, argc, argv);
	free(description);
	if (request->format->not_text && !strcmp(request->output, "-") && isatty(STDOUT_FILENO))
		usage_error("--format %s is not text, so it needs -o", request->format->name);
}

static bool anything_ran(const struct profile *profile)
{
	array_for_each(binary, &profile->binaries)
		if (profile_binary__ran(*binary))
			return true;
	return false;
}

/* Fills @profile, and gives it to @job with the binary that is meant. */
static int prepare(struct format_job *job, const struct format *format, struct profile *profile)
{
	const struct choice *choice = &job->inputs->choice;
	int err = profile_inputs__count(job->inputs, profile);

	if (err)
		return err;
	job->profile = profile;
	if (format->source == FORMAT_ALL_BINARIES && !choice->text && anything_ran(profile))
		return 0;
	return format_job__pick(job, profile);
}

static void tell_result(const struct format_job *job, const char *path, double seconds)
{
	uint64_t instructions = 0, edges = 0;
	unsigned int quality = 0;

	if (job->result[0] || !job->profile) {
		message("wrote %s%s%s, in %.1f s", path, job->result[0] ? ": " : "", job->result,
			seconds);
		return;
	}
	array_for_each(each, &job->profile->binaries) {
		const struct profile_binary *binary = *each;

		if (job->binary && binary != job->binary)
			continue;
		instructions = count_add(instructions, profile_binary__instructions(binary));
		edges += job->binary ? profile_binary__edges(binary) :
				       binary->branches.nr + binary->exits.nr;
		quality |= binary->quality;
	}
	message("wrote %s: %s%s instructions%s, %s branch edges, in %.1f s", path,
		quality & PROFILE_SAMPLED ? "about " : "", with_commas(instructions).text,
		quality & PROFILE_SAMPLED ? " in branch stacks" : "", with_commas(edges).text,
		seconds);
}

static int write_profile(const struct request *request, struct profile_inputs *inputs)
{
	struct debug_paths paths = profile_debug_paths(inputs->options);
	struct format_job job = { .paths = &paths, .inputs = inputs };
	const struct format *format = request->format;
	double start = seconds_now();
	struct profile profile = {};
	struct output output;
	int err = output__open(&output, request->output, inputs->options, 0);

	if (err)
		return err;
	job.out = output.file;
	if (format->source != FORMAT_SAMPLES)
		err = prepare(&job, format, &profile);
	if (!err) {
		err = format->write(&job);
		if (err == -ENODATA && job.profile)
			list_binaries(job.profile);
	}
	if (!err && job.binary && inputs->options->strict && reach__falls_short(&job.reach)) {
		reach__tell(&job.reach, job.binary->id.path);
		err = fail(-EBADMSG,
			   "counts would be missing from the profile, and --strict was given");
	}
	if (err == -ENOMEM)
		message("out of memory");
	err = output__close(&output, err);
	if (!err && strcmp(request->output, "-") != 0)
		tell_result(&job, request->output, seconds_now() - start);
	if (!err && job.binary && format->source == FORMAT_ONE_BINARY &&
	    (job.reach.shares[REACH_PROFILE] > 0 || strcmp(request->output, "-") != 0))
		reach__tell(&job.reach, job.binary->id.path);
	profile__free(&profile);
	return err;
}

static int run(int argc, char **argv)
{
	struct request request = { .output = "-", .format = &report_format };
	struct options options;
	struct profile_inputs inputs = { .options = &options };
	int err;

	parse(&options, &request, argc, argv);
	options.recording.flags |= CS_ETM_RECORDING_LIVE;
	options.recording.binaries = inputs.choice.files;
	err = choice__init(&inputs.choice, request.binary);
	inputs.choice.side = request.side;
	err = err ?: write_profile(&request, &inputs);
	profile_inputs__finish(&inputs);
	options__free(&options);
	return err;
}

VERB(profile, "count every branch, for GCC, Clang, BOLT, flame graphs and coverage", run);

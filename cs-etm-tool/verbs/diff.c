// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/output.h"
#include "cs-etm-tool/profile/comparison.h"
#include "cs-etm-tool/profile/inputs.h"
#include "cs-etm-tool/verb.h"

enum {
	FLAG_BINARY = FLAG_LONG_ONLY,
	FLAG_SORT
};

struct request {
	const char *output;
	const char *inputs[NR_SIDES], *binaries[NR_SIDES];
	size_t nr_inputs, nr_binaries;
	enum measure order;
};

static void set_flag(void *context, int key, const char *value)
{
	static const char *const measures[] = { "instructions", "branches", "calls", NULL };
	struct request *request = context;

	if (key == 'o') {
		request->output = value;
	} else if (key == FLAG_SORT) {
		request->order = parse_choice("--sort", value, measures);
	} else if (key == FLAG_BINARY) {
		if (request->nr_binaries == NR_SIDES || !*value)
			usage_error(
				"--binary takes one binary, and can be given once for each input");
		request->binaries[request->nr_binaries++] = value;
	} else {
		if (request->nr_inputs == NR_SIDES)
			usage_error("diff compares two inputs, and '%s' is a third", value);
		request->inputs[request->nr_inputs++] = value;
	}
}

static const struct flag flags[] = {
	{ FLAG_BINARY, "binary", "WHICH",
	  "only this binary, as for `profile`; give it twice\nfor that of A and that of B" },
	{ FLAG_SORT, "sort", "KEY", "instructions (the default), branches or calls" },
	{ 'o', "output", "FILE", "write there, not to standard output" },
	{},
};

static const struct syntax syntax = {
	.usage = "A B [OPTION]...",
	.description =
		"Lists the functions whose counts differ between two recordings or counts files,\n"
		"which may be of different builds. The largest change comes first.\n",
	.examples =
		"  cs-etm diff before.data after.data\n"
		"  cs-etm diff old.counts new.counts --binary ./app --binary ./app.fast --sort branches\n",
	.flags = flags,
	.set = set_flag,
	.many_inputs = true,
	.operands = true,
};

/* Makes the two operands the inputs, unless -i has named both. */
static void take_operands(struct options *options, const struct request *request)
{
	bool by_flags = options->inputs.nr > 1 || strcmp(options->input, "perf.data") != 0;

	if (request->nr_inputs != (by_flags ? 0 : NR_SIDES) ||
	    (by_flags && options->inputs.nr != NR_SIDES))
		usage_error("diff compares two inputs: cs-etm diff A B");
	if (request->nr_inputs)
		options->inputs.nr = 0;
	for (size_t i = 0; i < request->nr_inputs; i++)
		if (array__push(&options->inputs, request->inputs[i]))
			exit(fail(EXIT_FAILURE, "out of memory"));
	if (!strcmp(options->inputs.items[0], "-") && !strcmp(options->inputs.items[1], "-"))
		usage_error("only one input can be standard input");
}

static int count_side(const struct options *common, const char *binary, size_t side,
		      struct profile *profile)
{
	struct options options = *common;
	struct profile_inputs inputs = { .options = &options };
	const struct profile_binary *picked = NULL;
	int err = choice__init(&inputs.choice, binary);

	options.inputs.items += side;
	options.inputs.nr = 1;
	options.input = options.inputs.items[0];
	options.recording.binaries = inputs.choice.files;
	err = err ?: profile_inputs__count(&inputs, profile);
	if (!err && binary) {
		picked = choice__pick(&inputs.choice, profile);
		err = picked ? 0 : ALREADY_REPORTED;
	}
	array_for_each(each, &profile->binaries)
		if (picked && *each != picked)
			profile_binary__clear(*each);
	profile_inputs__finish(&inputs);
	return err;
}

static int compare(const struct options *options, const struct request *request, FILE *out)
{
	struct debug_paths paths = profile_debug_paths(options);
	struct profile sides[NR_SIDES] = {};
	int err = 0;

	for (size_t side = 0; !err && side < NR_SIDES; side++)
		err = count_side(options, request->binaries[side] ?: request->binaries[0], side,
				 &sides[side]);
	err = err ?: print_comparison(out, sides, &paths, request->order);
	if (err == -ENOMEM)
		message("out of memory");
	for (size_t side = 0; side < NR_SIDES; side++)
		profile__free(&sides[side]);
	return err;
}

static int run(int argc, char **argv)
{
	struct request request = { .output = "-" };
	struct options options;
	struct output output;
	int err;

	options__parse(&options, &syntax, &request, argc, argv);
	take_operands(&options, &request);
	err = output__open(&output, request.output, &options, 0);
	if (!err)
		err = output__close(&output, compare(&options, &request, output.file));
	options__free(&options);
	return err;
}

VERB(diff, "compare two recordings or counts files, function by function", run);

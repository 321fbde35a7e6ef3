// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/verb.h"
#include "cs-etm-tool/views/listing.h"

enum {
	FLAG_CALLS = FLAG_AFTER_SELECTION,
	FLAG_BRANCHES,
	FLAG_INSNS,
	FLAG_SOURCE
};

struct request {
	struct selection selection;
	int view; /* its flag */
	bool source;
	const char *output;
};

static void set(void *context, int key, const char *value)
{
	struct request *request = context;

	switch (key) {
	case FLAG_CALLS:
	case FLAG_BRANCHES:
	case FLAG_INSNS:
		if (request->view && request->view != key)
			usage_error("choose one of --calls, --branches and --insns");
		request->view = key;
		break;
	case FLAG_SOURCE:
		request->source = true;
		break;
	case 'o':
		request->output = value;
		break;
	default:
		selection__set(&request->selection, key, value);
	}
}

static const struct flag flags[] = {
	{ FLAG_CALLS, "calls", NULL, "an indented tree of calls (the default)" },
	{ FLAG_BRANCHES, "branches", NULL, "every taken branch" },
	{ FLAG_INSNS, "insns", NULL, "every instruction, disassembled" },
	{ FLAG_SOURCE, "source", NULL, "add file and line; alone, it means --insns" },
	SELECTION_FLAGS,
	{ FLAG_LAST, "last", "N", "only the last N calls, branches or instructions" },
	{ 'o', "output", "FILE", "write there, not to standard output" },
	{},
};

static const struct syntax syntax = {
	.usage = "[--calls | --branches | --insns] [OPTION]...",
	.description = "Lists what ran, in order. Each line starts with its thread, CPU and time.\n"
		       "With --calls, --symbol also shows what the functions call.\n",
	.examples = "  cs-etm trace --calls --symbol main\n"
		    "  cs-etm trace --insns --source --last 50     # what led up to the crash?\n"
		    "  cs-etm trace --branches --tid 4100 --time 12.5,12.6\n",
	.flags = flags,
	.set = set,
};

static int list(const struct request *request, struct listing *listing, struct decoding *decoding)
{
	if (request->view == FLAG_BRANCHES)
		return list_branches(listing, decoding);
	if (request->view == FLAG_INSNS || (!request->view && request->source))
		return list_instructions(listing, decoding);
	return list_calls(listing, decoding);
}

static int run(int argc, char **argv)
{
	struct request request = { .output = "-" };
	struct output output = {};
	struct decoding decoding;
	struct options options;
	struct listing listing = { &options, &request.selection, &output, .source = false };
	int error;

	options__parse(&options, &syntax, &request, argc, argv);
	listing.source = request.source;
	error = decoding__open(&decoding, &options, options.input) ?:
			output__open(&output, request.output, &options, 0);
	decoding.streams = !output.final_path;
	error = output__close(&output, error ?: list(&request, &listing, &decoding));
	if (!error && listing.source && !listing.found_source)
		message("no line tables cover this code: build with -g, or install its debug file");
	decoding__close(&decoding);
	selection__free(&request.selection);
	options__free(&options);
	return error;
}

VERB(trace, "list the calls, branches or instructions that ran", run);

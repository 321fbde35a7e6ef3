// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/verb.h"
#include "cs-etm-tool/views/axis.h"
#include "cs-etm-tool/views/tracks.h"

enum {
	FLAG_MIN_DURATION = FLAG_AFTER_SELECTION
};

struct request {
	struct selection selection;
	uint64_t min_duration;
	const char *output;
};

static const struct {
	const char *name, *warning;
} axes[] = {
	[CS_ETM_CLOCK_NONE] = { "instructions",
				"the trace has no timestamps, so the axis is each thread's instructions: 1 us stands for one" },
	[CS_ETM_CLOCK_OWN] = { "ticks",
			       "the trace clock's rate is not known, so the axis is its ticks: 1 us stands for one" },
	[CS_ETM_CLOCK_KERNEL] = { "time", NULL },
};

static uint64_t parse_duration(const char *value)
{
	static const struct {
		const char *suffix;
		uint64_t scale;
	} units[] = {
		{ "", AXIS_UNIT },	{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 },
		{ "s", NS_PER_SECOND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		const char *text = value;
		uint64_t duration;

		if (parse_decimal(&text, units[i].scale, &duration) &&
		    !strcmp(text, units[i].suffix))
			return duration;
	}
	usage_error("--min-duration takes a number, then ns, us, ms, s or nothing; not '%s'",
		    value);
}

static void set(void *context, int key, const char *value)
{
	struct request *request = context;

	if (key == 'o')
		request->output = value;
	else if (key == FLAG_MIN_DURATION)
		request->min_duration = parse_duration(value);
	else
		selection__set(&request->selection, key, value);
}

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "where to write; gzipped if FILE ends in .gz" },
	{ FLAG_MIN_DURATION, "min-duration", "TIME",
	  "leave out shorter calls: 500ns, 2us, 1ms; a plain\n"
	  "number is microseconds, or instructions or ticks\n"
	  "where the axis counts those" },
	SELECTION_FLAGS,
	{ FLAG_LAST, "last", "N", "only the last N calls to end" },
	{},
};

static const struct syntax syntax = {
	.usage = "[-o FILE] [OPTION]...",
	.description =
		"Writes every call as a slice on its thread's track, in the trace-event JSON that\n"
		"Perfetto, Chromium and speedscope open. --symbol keeps what a function calls.\n",
	.examples = "  cs-etm timeline -i perf.data -o app.json\n"
		    "  cs-etm timeline -o app.json.gz --min-duration 1us --symbol main\n",
	.flags = flags,
	.set = set,
};

static bool ends_in_gz(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strcmp(dot, ".gz");
}

static int write_timeline(struct request *request, struct decoding *decoding)
{
	struct event_file file;
	struct output output;
	struct tracks_job job = { &request->selection, &file,
				  .min_duration = request->min_duration };
	int error = output__open(&output, request->output, decoding->options, 0);

	if (error)
		return error;
	error = decoding__check(decoding,
				event_file__open(&file, &output, ends_in_gz(request->output)));
	if (!error) {
		error = write_tracks(&job, decoding);
		event_file__close(&file, error ? NULL : axes[job.clock].name);
	}
	error = output__close(&output, error);
	if (error)
		return error;
	message("wrote %s: %s calls on %s track%s", output.name, with_commas(job.nr_slices).text,
		with_commas(job.nr_tracks).text, job.nr_tracks == 1 ? "" : "s");
	if (axes[job.clock].warning)
		message("%s", axes[job.clock].warning);
	return 0;
}

static int run(int argc, char **argv)
{
	struct request request = {};
	struct decoding decoding;
	struct options options;
	int error;

	options__parse(&options, &syntax, &request, argc, argv);
	if (!request.output && isatty(STDOUT_FILENO))
		usage_error("name a file with -o, such as -o app.json");
	request.output = request.output ?: "-";
	error = decoding__open(&decoding, &options, options.input) ?:
			write_timeline(&request, &decoding);
	decoding__close(&decoding);
	selection__free(&request.selection);
	options__free(&options);
	return error;
}

VERB(timeline, "write every call as a slice, for Perfetto", run);

// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cs-etm-tool/info/info.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/verb.h"

static const struct flag flags[] = {
	{ FLAG_LONG_ONLY, "json", NULL, "print JSON, with nothing left out" },
	{},
};

static void set_flag(void *json, int key, const char *value)
{
	(void)key;
	(void)value;
	*(bool *)json = true;
}

static const struct syntax syntax = {
	.usage = "[-i FILE] [--json] [OPTION]...",
	.description =
		"Decodes a recording and says whether it is any good: its trace units, threads and\n"
		"binaries, each cause of loss with its share and its remedy, where the gaps are, and\n"
		"what is in doubt. With -v, no list is cut short.\n",
	.examples = "  cs-etm info -i perf.data\n"
		    "  cs-etm info -i perf.data --symfs rootfs --strict\n"
		    "  cs-etm info -i snapshot-directory --json\n",
	.flags = flags,
	.set = set_flag,
};

static int print_info(struct decoding *decoding, bool json)
{
	struct info info;
	int error = decoding__check(decoding, info__gather(&info, decoding));

	if (!error && json)
		info__print_json(&info);
	else if (!error)
		info__print_text(&info);
	info__free(&info);
	return error ?: flush_stdout();
}

static int conclude(struct decoding *decoding, bool json)
{
	/* On a terminal the summary would only repeat the lines above it. */
	if (!json && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) &&
	    !decoding->options->verbose && !decoding__verdict(decoding))
		return 0;
	return decoding__report(decoding);
}

static int run(int argc, char **argv)
{
	const struct cs_etm_session_opts only_totals = {};
	struct decoding decoding;
	struct options options;
	bool json = false;
	int error;

	options__parse(&options, &syntax, &json, argc, argv);
	options.recording.flags |= CS_ETM_RECORDING_LIVE;
	error = decoding__open(&decoding, &options, options.input);
	error = error ?: decoding__start(&decoding, &only_totals);
	error = error ?: decoding__flush(&decoding);
	error = error ?: print_info(&decoding, json);
	error = error ?: conclude(&decoding, json);
	decoding__close(&decoding);
	options__free(&options);
	return error;
}

VERB(info, "say what a recording holds, what was lost, and why", run);

// SPDX-License-Identifier: GPL-2.0
/* cs-etm inject: a recording, with samples in place of its trace. */
#include <unistd.h>

#include <cs-etm/dump.h>

#include "cs-etm-tool/inject/history.h"
#include "cs-etm-tool/inject/sideband.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/progress.h"
#include "cs-etm-tool/time-order.h"
#include "cs-etm-tool/verb.h"

struct inject {
	struct options options;
	const char *output_path, *letters;
	bool strip;
	struct cs_etm_session_opts session_opts;
	struct cs_etm_itrace itrace;

	struct decoding decoding;
	struct header header;
	struct history_writer history;
	struct output output;
	struct writer writer;
};

enum {
	FLAG_ITRACE = FLAG_LONG_ONLY,
	FLAG_STRIP,
	FLAG_BRANCH_WINDOW,
};

static const struct flag flags[] = {
	{ 'o', "output", "FILE", "where to write (default -, a pipe)" },
	{ FLAG_ITRACE, "itrace", "[=LETTERS]",
	  "which samples to make (default il64; alone, iybxe)\n"
	  "  i[PERIOD]  instructions   y[PERIOD]  cycles\n"
	  "  l[DEPTH]   branch stacks  g[DEPTH]   call chains\n"
	  "  L[DEPTH], G[DEPTH]  the same on other events' samples\n"
	  "  b  branches     c  calls only    r  returns only\n"
	  "  e  losses       x  transactions  d  log packets\n"
	  "  sN skip N samples       Z  ignore timestamps\n"
	  "  T  timestamps are the kernel's time\n"
	  "PERIOD is 1000i (instructions) or 1000t (ticks)" },
	{ FLAG_STRIP, "strip", NULL, "drop other events' samples, and context switches" },
	{ FLAG_BRANCH_WINDOW, "branch-window", "KIND",
	  "what a stack holds: last (the latest branches; the\n"
	  "default), fresh (those since the last sample), or\n"
	  "brs (full and disjoint; the period counts branches)" },
	{},
};

static void set_flag(void *context, int key, const char *value)
{
	static const char *const windows[] = { "last", "fresh", "brs", NULL };
	struct inject *inject = context;

	if (key == 'o')
		inject->output_path = value;
	else if (key == FLAG_ITRACE)
		inject->letters = value;
	else if (key == FLAG_STRIP)
		inject->strip = true;
	else
		inject->session_opts.window = parse_choice("--branch-window", value, windows);
}

static const struct syntax syntax = {
	.usage = "[-i FILE] [-o FILE] [--itrace=LETTERS] [OPTION]...",
	.description =
		"Turns CoreSight trace into samples, as `perf inject --itrace` does. The result is a\n"
		"perf.data that any perf can read, as can create_gcov, llvm-profgen and perf2bolt.\n",
	.examples = "  cs-etm inject -i perf.data -o samples.data --itrace=il64 --strip\n"
		    "  cs-etm inject -o samples.data --itrace=i1000il16 --branch-window fresh\n"
		    "  cs-etm inject -o samples.data --itrace=L64G16\n"
		    "  cs-etm inject --itrace=cre | perf script -i -\n",
	.flags = flags,
	.set = set_flag,
};

static void inject__parse_letters(struct inject *inject)
{
	struct cs_etm_session_opts *opts = &inject->session_opts;
	int error = cs_etm_itrace__parse(inject->letters, opts, &inject->itrace);

	if (error == -ERANGE)
		usage_error("--itrace=%s: a number is out of range (depths go from 1 to %d)",
			    inject->letters, CS_ETM_MAX_BRANCHES);
	if (error)
		usage_error("--itrace=%s is malformed (a period needs its unit, as in i1000il64)",
			    inject->letters);
	if (inject->itrace.ignored[0])
		message("warning: CoreSight trace cannot serve these in --itrace: %s",
			inject->itrace.ignored);
	if (!opts->samples && !inject->itrace.log && !wants_history(&inject->itrace))
		usage_error("--itrace=%s asks for no samples: add i, y, b, c, r, x, e, L or G",
			    inject->letters);
	if ((opts->branch_depth || opts->callchain_depth) &&
	    !(opts->samples & (CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_CYCLES)))
		message("warning: in --itrace, l and g do nothing without i or y");
	if (opts->window != CS_ETM_WINDOW_LAST && !opts->branch_depth)
		usage_error("--branch-window needs branch stacks: add l to --itrace");
}

static int separate_sample(void *context, const struct cs_etm_sample *sample)
{
	struct inject *inject = context;

	return sideband__separate(sample, &inject->header, inject->decoding.session);
}

static size_t encode_sample(void *context, const struct cs_etm_sample *sample, void *record)
{
	const struct inject *inject = context;

	return cs_etm_events__encode(inject->header.synthesized, sample, record);
}

static int write_records(void *context, const void *records, size_t size)
{
	struct inject *inject = context;

	writer__put(&inject->writer, records, size);
	return writer__error(&inject->writer) ? ALREADY_REPORTED : 0;
}

static bool wants_record(void *context, uint32_t type)
{
	const struct inject *inject = context;

	return sideband__keeps(type, inject->strip) ||
	       (type == PERF_RECORD_SAMPLE && inject->history.session);
}

static int copy_record(void *context, const struct cs_etm_record *record)
{
	struct inject *inject = context;
	struct cs_etm_session *session = inject->decoding.session;

	if (sideband__note(record, &inject->header))
		return -ENOMEM;
	if (record->type == PERF_RECORD_SAMPLE && inject->history.session)
		return history_writer__write(&inject->history, record, &inject->header, session);
	return sideband__copy(record, inject->strip, &inject->header, session);
}

static int log_line(void *log, const struct cs_etm_dump_line *line)
{
	return fprintf(log, "%s%s\n", line->type == CS_ETM_DUMP_PACKET ? "\t" : "", line->text) < 0;
}

static int inject__log_packets(struct inject *inject)
{
	struct cs_etm_dump_opts opts = { .size = sizeof(opts),
					 .context = stderr,
					 .on_line = log_line };

	if (!inject->itrace.log)
		return 0;
	progress__stop();
	return decoding__check(&inject->decoding,
			       cs_etm_session__dump(inject->decoding.session, NULL, &opts));
}

static int inject__write(struct inject *inject)
{
	struct decoding *decoding = &inject->decoding;
	int error;

	header__begin(&inject->header, &inject->writer);
	error = decoding__replay(decoding, wants_record, copy_record, inject);
	error = decoding__check(decoding, error) ?: decoding__flush(decoding);
	if (error)
		return error;
	header__end(&inject->header, &inject->writer);
	return writer__error(&inject->writer);
}

static int inject__finish(struct inject *inject)
{
	struct decoding *decoding = &inject->decoding;
	int verdict = decoding__verdict(decoding);
	int error = output__close(&inject->output, verdict);
	const struct cs_etm_totals *totals = cs_etm_session__totals(decoding->session);

	if (error && !verdict)
		return error;
	if (!verdict && !inject->header.piped)
		message("wrote %s: %s samples of %s instructions, in %.2f s", inject->output.name,
			with_commas((inject->session_opts.samples ? totals->samples : 0) +
				    inject->history.nr_samples)
				.text,
			with_commas(totals->instructions).text,
			seconds_now() - decoding->start_time);
	history_writer__report(&inject->history);
	if (totals->shorter_period)
		message("this period gives very few samples; i%" PRIu64
			"%c in --itrace would give more",
			totals->shorter_period,
			inject->session_opts.period_unit == CS_ETM_PERIOD_TICKS ? 't' : 'i');
	return decoding__report(decoding);
}

static int inject__run(struct inject *inject)
{
	struct decoding *decoding = &inject->decoding;
	const struct cs_etm_session_opts *opts = &inject->session_opts;
	int error = decoding__open(decoding, &inject->options, inject->options.input);

	decoding->streams = !strcmp(inject->output_path, "-");
	if (!error)
		error = history_writer__start(&inject->history, decoding, opts, &inject->itrace) ?:
				decoding__need_trace(decoding);
	inject->header.itrace = inject->itrace;
	if (!error)
		error = decoding__check(decoding,
					header__init(&inject->header, decoding->recording, opts));
	if (!error)
		error = output__open(&inject->output, inject->output_path, &inject->options,
				     OUTPUT_PRIVATE);
	if (!error)
		error = writer__init(&inject->writer, &inject->output) ?:
									 inject__log_packets(inject);
	if (error)
		return error;
	return inject__write(inject) ?: inject__finish(inject);
}

static int run(int argc, char **argv)
{
	struct inject inject = {
		.output_path = "-",
		.letters = "il64",
		.session_opts = { .size = sizeof(inject.session_opts),
				  .context = &inject,
				  .on_sample = separate_sample,
				  .output_context = &inject,
				  .encode = encode_sample,
				  .write = write_records },
		.itrace.size = sizeof(inject.itrace),
	};
	int error;

	options__parse(&inject.options, &syntax, &inject, argc, argv);
	inject__parse_letters(&inject);
	/* Those need to see the whole recording first. */
	if (!inject.itrace.log && !wants_history(&inject.itrace))
		inject.options.recording.flags |= CS_ETM_RECORDING_LIVE;
	if (!strcmp(inject.output_path, "-") && isatty(STDOUT_FILENO))
		usage_error("the output is binary: name a file with -o, or pipe it to perf");

	error = inject__run(&inject);
	/* After a failure the workers may still be writing. */
	history_writer__exit(&inject.history);
	decoding__end_session(&inject.decoding);
	error = output__close(&inject.output, error);
	writer__exit(&inject.writer);
	header__exit(&inject.header);
	decoding__close(&inject.decoding);
	options__free(&inject.options);
	return error;
}

VERB(inject, "turn trace into samples in a perf.data, as `perf inject --itrace` does", run);

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-input/kernel/files.h"
#include "cs-etm-tool/decoding.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-tool/files.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/pipe-input.h"
#include "cs-etm-tool/progress.h"

static void print_warnings(struct decoding *decoding)
{
	const char *warning;

	while ((warning = cs_etm_recording__warning(decoding->recording, decoding->nr_warnings))) {
		message("%s: warning: %s", decoding->name, warning);
		decoding->nr_warnings++;
	}
}

int decoding__check(struct decoding *decoding, int error)
{
	const char *reason = "";

	if (decoding->recording)
		print_warnings(decoding);
	if (error >= 0 || error == ALREADY_REPORTED)
		return error;
	if (decoding->session)
		reason = cs_etm_session__error(decoding->session);
	if (!*reason)
		reason = cs_etm_recording__error(decoding->recording);
	return fail(error, "%s: %s", decoding->name, *reason ? reason : strerror(-error));
}

/* A mistyped path would otherwise show only as missing binaries. */
static int check_path(const char *flag, const char *path)
{
	int error = path && *path && access(path, F_OK) ? errno : 0;

	return error ? fail(-error, "%s %s: %s", flag, path, strerror(error)) : 0;
}

int decoding__open(struct decoding *decoding, const struct options *options, const char *path)
{
	return decoding__open_named(decoding, options, path,
				    strcmp(path, "-") ? path : "standard input");
}

int decoding__open_named(struct decoding *decoding, const struct options *options, const char *path,
			 const char *name)
{
	struct cs_etm_recording_opts opts = options->recording;

	opts.loader = files__loader();
	*decoding = (struct decoding){
		.options = options,
		.name = name,
		.start_time = seconds_now(),
	};
	if (check_path("--symfs", opts.symfs) || check_path("--vmlinux", opts.vmlinux))
		return -ENOENT;
	opts.capture = &options->capture.opts;
	pipe_input__open(path, &opts);
	return decoding__check(decoding, cs_etm_recording__open(path, &opts, &decoding->recording));
}

void decoding__end_session(struct decoding *decoding)
{
	progress__stop();
	if (decoding->session)
		cs_etm_session__delete(decoding->session);
	decoding->session = NULL;
}

static uint64_t bytes_done(const void *session)
{
	return cs_etm_session__progress(session);
}

static bool stdout_is_file(void)
{
	struct stat status;

	return !fstat(STDOUT_FILENO, &status) && S_ISREG(status.st_mode);
}

int decoding__start(struct decoding *decoding, const struct cs_etm_session_opts *opts)
{
	struct cs_etm_session_opts all = *opts;
	int error;

	all.size = sizeof(all);
	all.engine = decoding->options->engine;
	all.jobs = decoding->options->jobs;
	all.times_jobs = decoding->options->verbose;
	decoding__end_session(decoding);
	error = cs_etm_recording__new_session(decoding->recording, &all, &decoding->session);
	if (!decoding__check(decoding, error) && (!decoding->streams || stdout_is_file()))
		progress__start(bytes_done, decoding->session,
				cs_etm_session__totals(decoding->session)->aux_bytes);
	return error;
}

int decoding__need_trace(struct decoding *decoding)
{
	if (cs_etm_session__unit(decoding->session, 0))
		return 0;
	return fail(-ENODATA, "%s holds no CoreSight trace; record with `perf record -e cs_etm//u`",
		    decoding->name);
}

int decoding__flush(struct decoding *decoding)
{
	int error = cs_etm_recording__follow(decoding->recording, decoding->session, NULL, NULL);

	if (!error)
		error = cs_etm_session__flush(decoding->session, true);
	progress__stop();
	return decoding__check(decoding, error);
}

bool decoding__lost(struct decoding *decoding)
{
	const struct cs_etm_totals *totals = cs_etm_session__totals(decoding->session);
	const struct cs_etm_loss *loss;

	for (size_t i = CS_ETM_LOSS_NONE + 1; (loss = cs_etm_session__loss(decoding->session, i));
	     i++)
		if (loss->gaps || loss->bytes)
			return true;
	return totals->lost_records || totals->bad_records ||
	       cs_etm_recording__damaged(decoding->recording);
}

int decoding__verdict(struct decoding *decoding)
{
	const struct cs_etm_totals *totals = cs_etm_session__totals(decoding->session);

	if (files__check())
		return -ESTALE;
	if (!totals->instructions)
		return -ENODATA;
	if (!decoding->options->strict)
		return 0;
	return decoding__lost(decoding) || totals->doubtful_instructions ? -EBADMSG : 0;
}

/* Returns whether it told of trace that was not decoded. */
static bool print_summary(struct decoding *decoding)
{
	char *text = NULL;
	bool any;

	if (decoding__check(decoding, cs_etm_session__summary(decoding->session, &text)))
		return false;
	if (*text)
		message_verbatim(text);
	any = strstr(text, "not decoded");
	free(text);
	return any;
}

/* The summary passes over a few bytes before a first sync point, but --strict does not. */
static void print_quiet_loss(struct decoding *decoding)
{
	const struct cs_etm_loss *loss =
		cs_etm_session__loss(decoding->session, CS_ETM_LOSS_NO_SYNC);

	if (loss->bytes)
		message("%s byte%s not decoded: %s.", with_commas(loss->bytes).text,
			loss->bytes == 1 ? " was" : "s were", loss->description);
}

int decoding__report(struct decoding *decoding)
{
	const struct cs_etm_totals *totals = cs_etm_session__totals(decoding->session);
	const char *why_unused = loader__why_kernel_unused(files__loader());
	int verdict = decoding__verdict(decoding);

	progress__stop();
	if (verdict == -ESTALE)
		return verdict;
	if (why_unused)
		message("--vmlinux %s was not used: %s", decoding->options->recording.vmlinux,
			why_unused);
	if (decoding->options->verbose)
		message("the native engine decoded %s bytes, and OpenCSD %s",
			with_commas(totals->native_bytes).text,
			with_commas(totals->opencsd_bytes).text);
	if (decoding->options->verbose)
		message("%.4f s of CPU time went to jobs, which -j spreads over threads",
			(double)totals->job_time / 1e9);
	if (!print_summary(decoding) && verdict == -EBADMSG)
		print_quiet_loss(decoding);
	if (verdict == -ENODATA)
		return decoding__need_trace(decoding) ?:
			       fail(verdict, "%s: no instruction could be decoded", decoding->name);
	if (verdict)
		message("%s: %s, and --strict was given", decoding->name,
			decoding__lost(decoding) ? "trace was lost" : "instructions are in doubt");
	return verdict;
}

void decoding__close(struct decoding *decoding)
{
	decoding__end_session(decoding);
	if (decoding->recording)
		pipe_input__close();
	cs_etm_recording__close(decoding->recording);
	decoding->recording = NULL;
}

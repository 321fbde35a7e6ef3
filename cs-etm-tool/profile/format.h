/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What `cs-etm profile --format NAME` writes. A format is one file in cs-etm-tool/formats/:
 *
 *	PROFILE_FORMAT(bolt) = {
 *		.name = "bolt",
 *		.summary = "pre-aggregated text for perf2bolt -pa",
 *		.source = FORMAT_ONE_BINARY,
 *		.write = write_bolt,
 *	};
 */
#ifndef CS_ETM_TOOL_FORMAT_H
#define CS_ETM_TOOL_FORMAT_H

#include <stdio.h>

#include <cs-etm/session.h>

#include "cs-etm-tool/profile/reach.h"
#include "cs-etm-tool/symbols/program.h"

enum format_source {
	FORMAT_ONE_BINARY,   /* the counts of the binary that --binary picks, or of the only one */
	FORMAT_ALL_BINARIES, /* the counts of all; --binary, if given, narrows them to one */
	FORMAT_SAMPLES,	     /* no counts: the format calls format_job__decode() */
};

struct profile_inputs;

struct format_job {
	FILE *out; /* write errors are caught when it is closed; a failed job leaves no file */
	const struct profile *profile;	     /* settled; NULL for FORMAT_SAMPLES */
	const struct profile_binary *binary; /* the one picked, which ran; NULL if there is none */
	const struct debug_paths *paths;
	struct profile_inputs *inputs;
	/* For the closing message, if the format has a better one than instructions and edges. */
	char result[128];
	struct reach reach; /* left zeroed by a format that leaves nothing out */
};

struct format {
	const char *name;
	const char *summary; /* for --help: at most 60 columns */
	enum format_source source;
	bool not_text; /* never written to a terminal */
	/*
	 * Returns 0 or a negative errno. It tells the user of any failure but -ENOMEM, and fails
	 * rather than write an empty profile. After -ENODATA, which is for a binary that cannot give
	 * this format (no line tables, say), the verb lists what the inputs do hold.
	 */
	int (*write)(struct format_job *job);
};

#define PROFILE_FORMAT(id)                                                        \
	static const struct format format_##id;                                   \
	static const struct format *const format_entry_##id                       \
		__attribute__((used, section("profile_formats"))) = &format_##id; \
	static const struct format format_##id

/* All formats, by name: how many there are, and each in turn. */
size_t format__count(void);
const struct format *format__at(size_t index);

/* Sets @job->binary to the one in @profile that is meant. Tells the user if there is none. */
int format_job__pick(struct format_job *job, const struct profile *profile);

/* Opens the file of @job->binary, or its twin. Tells the user of a failure. */
int format_job__open_program(const struct format_job *job, struct program **program);

/*
 * Opens the job's binary with its line tables, works out @job->reach, and runs @write. Tells the
 * user of a failure, such as that nothing that ran has what the format @needs.
 */
int format_job__write_lines(struct format_job *job, enum reach_need needs,
			    int (*write)(struct format_job *job, const struct heat *heat));

/* What a FORMAT_SAMPLES format does with each recording. Either call may be NULL. */
struct format_decoder {
	/* The verb fills in the engine, the jobs and the finding of binaries. */
	struct cs_etm_session_opts opts;
	/* These get @opts.context: before the first sample, and after the last. */
	int (*begin)(void *context, struct cs_etm_session *session);
	int (*end)(void *context, struct cs_etm_session *session);
};

/*
 * Decodes each input in turn, with the usual progress line and summary of losses. Tells the user
 * of a failure, such as an input that holds no trace.
 */
int format_job__decode(struct format_job *job, const struct format_decoder *decoder);

/* Whether --binary, --kernel and --user admit @binary. True of all if none was given. */
bool format_job__wants(const struct format_job *job, const struct cs_etm_binary *binary);

#endif

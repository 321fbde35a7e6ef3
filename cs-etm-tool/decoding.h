/* SPDX-License-Identifier: GPL-2.0 */
/* A recording and its session. Each function reports its own failure, and returns a negative errno. */
#ifndef CS_ETM_TOOL_DECODING_H
#define CS_ETM_TOOL_DECODING_H

#include <cs-etm/cs-etm.h>

#include "cs-etm-tool/options.h"

/* For a callback to return when it has reported a failure itself. */
#define ALREADY_REPORTED (-ECANCELED)

/* A zeroed one is closed. */
struct decoding {
	const struct options *options;
	const char *name; /* of the input, for messages */
	struct cs_etm_recording *recording;
	struct cs_etm_session *session;
	size_t nr_warnings; /* printed so far */
	double start_time;  /* see seconds_now() */
	/* Set it, once open, if standard output is written while decoding: no progress line then. */
	bool streams;
};

/* Opens the recording at @path. Call decoding__close() even if it fails. */
int decoding__open(struct decoding *decoding, const struct options *options, const char *path);

/* The same, but messages call it @name. */
int decoding__open_named(struct decoding *decoding, const struct options *options, const char *path,
			 const char *name);

/*
 * Makes @session, in place of any earlier one, from @opts with its size, engine and jobs filled
 * in. Prints the recording's warnings, and starts the progress line.
 */
int decoding__start(struct decoding *decoding, const struct cs_etm_session_opts *opts);

/* Fails, saying why, unless the session has CoreSight trace units. */
int decoding__need_trace(struct decoding *decoding);

/* Reports a negative @error from the recording or the session. Returns @error, whatever it is. */
int decoding__check(struct decoding *decoding, int error);

/* Decodes all that is left and stops the progress line. Returns what a callback stopped it with. */
int decoding__flush(struct decoding *decoding);

/* Whether any trace or record was lost. */
bool decoding__lost(struct decoding *decoding);

/* Fails, silently, if nothing could be decoded, or under --strict if anything is lost or in doubt. */
int decoding__verdict(struct decoding *decoding);

/* Prints what was lost, the figures for -v and the reason for a failing verdict, which it returns. */
int decoding__report(struct decoding *decoding);

/* Deletes the session, and with it the threads that may still call back. */
void decoding__end_session(struct decoding *decoding);
void decoding__close(struct decoding *decoding);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The command line of a verb. Mistakes in it end the program, with EXIT_USAGE. */
#ifndef CS_ETM_TOOL_OPTIONS_H
#define CS_ETM_TOOL_OPTIONS_H

#include <cs-etm/recording.h>

#include "cs-etm-tool/capture-options.h"

struct syntax {
	const char *usage;	 /* what follows "cs-etm VERB" */
	const char *description; /* whole lines, shown above the options */
	const char *examples;	 /* whole lines, indented by two, shown below them */
	/* The verb's own, without the common ones. */
	const struct flag *flags;
	void (*set)(void *context, int key, const char *value);
	bool operands;	  /* other words go to set(), with the key FLAG_OPERAND */
	bool many_inputs; /* -i may be repeated */
	bool no_decoding; /* of the common flags, only those that describe the input apply */
};

/* What the common flags said. */
struct options {
	const char *input;			/* the first of @inputs */
	ARRAY(const char *) inputs;		/* never empty */
	struct cs_etm_recording_opts recording; /* a verb may set its @binaries */
	struct capture_options capture;
	enum cs_etm_engine engine;
	uint32_t jobs;
	bool strict, verbose;
};

/* Fills @options, and passes the verb's own flags to syntax->set(). For --help, exits. */
void options__parse(struct options *options, const struct syntax *syntax, void *context, int argc,
		    char **argv);
void options__free(struct options *options);

#endif

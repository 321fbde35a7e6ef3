/* SPDX-License-Identifier: GPL-2.0 */
/* The command line of a verb. Mistakes in it end the program, with EXIT_USAGE. */
#ifndef CS_ETM_TOOL_OPTIONS_H
#define CS_ETM_TOOL_OPTIONS_H

#include <cs-etm/capture.h>
#include <cs-etm/recording.h>

#include "cs-etm-base/array.h"

#define EXIT_USAGE 2

#define FLAG_OPERAND 1

/* Keys from here up are for a verb's flags that have no letter. */
#define FLAG_LONG_ONLY 0x200

struct flag {
	int key;	   /* its letter, or FLAG_LONG_ONLY + n */
	const char *name;  /* without the dashes; NULL ends a table */
	const char *value; /* such as "FILE"; "[=OPTS]" if it may be left out; NULL for none */
	const char *help;  /* lines of up to 52 columns */
};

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

/* What the flags for raw buffers said. @opts points into the arrays. */
struct capture_options {
	struct cs_etm_capture_opts opts;
	ARRAY(struct cs_etm_image_file) images;
	ARRAY(struct cs_etm_register) registers;
	ARRAY(const char *) sysfs;
	ARRAY(char *) copies; /* of the paths and names that were cut out of arguments */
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

/* Says what is wrong with the command line, and exits. */
__attribute__((noreturn, format(printf, 1, 2))) void usage_error(const char *format, ...);

/* The value of @flag (such as "--jobs") as a decimal or 0x number in a range, or a usage error. */
uint64_t parse_number(const char *flag, const char *value, uint64_t min, uint64_t max);

/* The index of @value in @choices, which ends with NULL, or a usage error that lists them. */
int parse_choice(const char *flag, const char *value, const char *const *choices);

#endif

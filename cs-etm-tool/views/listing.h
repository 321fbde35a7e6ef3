/* SPDX-License-Identifier: GPL-2.0 */
/* The text of `cs-etm trace`. Each line names its thread, CPU and time, and so stands alone. */
#ifndef CS_ETM_TOOL_VIEWS_LISTING_H
#define CS_ETM_TOOL_VIEWS_LISTING_H

#include "cs-etm-tool/output.h"
#include "cs-etm-tool/views/functions.h"

struct palette {
	const char *faint, *address, *name, *source, *loss, *plain;
};

/* Set the first four, and zero the rest. */
struct listing {
	const struct options *options;
	struct selection *selection;
	struct output *output;
	bool source; /* adds file and line */

	const struct palette *colour;
	struct cs_etm_session *session;
	struct functions *functions;
	struct cs_etm_sample headed; /* the sample that @heading was made for */
	char heading[160];
	struct cs_etm_sample stop; /* held back until it is known whether a loss explains it */
	unsigned int stop_indent;
	uint64_t nr_gaps; /* since anything else was listed */
	struct cs_etm_sample last_gap;
	unsigned int gap_indent;
	bool found_source;
};

/* Around each session. */
int listing__begin(struct listing *listing, struct cs_etm_session *session);
int listing__end(struct listing *listing, int error);

/* Starts a line about @sample, @indent levels in. Returns where to write the rest. */
FILE *listing__line(struct listing *listing, const struct cs_etm_sample *sample,
		    unsigned int indent);

/* Fails with ALREADY_REPORTED once a write has. Cheap enough to call after every line. */
static inline int listing__check(struct listing *listing)
{
	if (likely(!ferror_unlocked(listing->output->file)))
		return 0;
	output__check(listing->output);
	return ALREADY_REPORTED;
}

/* Shows a sample that is_mark(), if --last has been reached. */
void listing__mark(struct listing *listing, const struct cs_etm_sample *sample,
		   unsigned int indent);

/* Each writes to @file: "main+0x1c"; "ADDRESS main+0x1c (FILE)"; "  main.c:12", if wanted. */
int listing__name(struct listing *listing, FILE *file, uint32_t space, uint64_t address);
int listing__place(struct listing *listing, FILE *file, uint32_t space, uint64_t address);
int listing__source(struct listing *listing, FILE *file, uint32_t space, uint64_t address);
int listing__source_in(struct listing *listing, FILE *file, struct program *program,
		       uint64_t address);

/* The three views. Each decodes the recording, and reports its own failure. */
int list_calls(struct listing *listing, struct decoding *decoding);
int list_branches(struct listing *listing, struct decoding *decoding);
int list_instructions(struct listing *listing, struct decoding *decoding);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What `cs-etm info` reports of a decoded recording, in the order that matters to a reader. */
#ifndef CS_ETM_TOOL_INFO_INFO_H
#define CS_ETM_TOOL_INFO_INFO_H

#include "cs-etm-tool/decoding.h"
#include "cs-etm-tool/symbols/symbolizer.h"

/* The gap sites of one cause in one function; or one site, where no function is known. */
struct gap_place {
	struct cs_etm_gap_site site; /* the costliest, with the gaps and bytes of all */
	const char *cause;
	const char *function; /* may be NULL */
};

struct info {
	const struct decoding *decoding;
	const struct cs_etm_totals *totals;
	ARRAY(struct cs_etm_unit) units;      /* by CPU */
	ARRAY(struct cs_etm_thread) threads;  /* those that ran, the busiest first */
	ARRAY(struct cs_etm_binary) binaries; /* lacking, found, unused; each kind by path */
	ARRAY(struct cs_etm_loss) losses;     /* those that happened, the biggest first */
	ARRAY(struct gap_place) places;	      /* the costliest first */
	ARRAY(struct cs_etm_doubt) doubts;
	struct symbolizer *symbolizer;
};

/* Returns 0 or -ENOMEM. Free @info either way. */
int info__gather(struct info *info, const struct decoding *decoding);
void info__free(struct info *info);

/* To standard output. */
void info__print_text(const struct info *info);
void info__print_json(const struct info *info);

/* @bytes as a part of all the trace, from 0 to 1. */
double info__share(const struct info *info, uint64_t bytes);

/* Whether a recorder on the traced machine wrote it, with its events and its modes. */
bool info__has_recorder(const struct info *info);

/* Whether trace entered @binary, and the right build was not found. */
bool binary__is_lacking(const struct cs_etm_binary *binary);

struct build_id_text {
	char text[2 * CS_ETM_MAX_BUILD_ID + 1];
};

/* In hexadecimal; "" if it has none. */
struct build_id_text binary__build_id(const struct cs_etm_binary *binary);

const char *unit__protocol(const struct cs_etm_unit *unit);

#define MAX_UNIT_OPTIONS 6

/* Fills @names with the options that were on. Returns how many. */
size_t unit__options(const struct cs_etm_unit *unit, const char *names[MAX_UNIT_OPTIONS]);

#endif

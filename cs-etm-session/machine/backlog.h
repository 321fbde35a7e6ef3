/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds fragments back until nothing that is still to come can precede them. A recording that is
 * read as it is made then decodes in the same order as its file would.
 */
#ifndef CS_ETM_SESSION_MACHINE_BACKLOG_H
#define CS_ETM_SESSION_MACHINE_BACKLOG_H

#include "cs-etm-session/machine/records.h"

/* A zeroed one is empty. */
struct backlog {
	fragment_array held;
	uint64_t horizon; /* all fragments up to it have been given out */
	uint64_t nr_late; /* those that came after all, once waiting had become too dear */
};

/*
 * The time up to which all trace is known and here, given that all records up to @known are applied.
 * Past a limit on the bytes that wait, it is just @known.
 */
uint64_t backlog__find_horizon(const struct records *records, uint64_t known);

/*
 * Gives the held fragments up to @horizon to an empty @due, in the order in which they are to be
 * opened. Returns 0 or -ENOMEM.
 */
int backlog__take(struct backlog *backlog, const struct machine *machine, uint64_t horizon,
		  fragment_array *due);

/* Frees the trace and the turns that only fragments outside it and @in_use could need. */
void backlog__release(const struct backlog *backlog, const struct records *records,
		      const fragment_array *in_use);

#endif

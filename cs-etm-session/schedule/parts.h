/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a job's bytes, and sorts them into its parts. */
#ifndef CS_ETM_SESSION_SCHEDULE_PARTS_H
#define CS_ETM_SESSION_SCHEDULE_PARTS_H

#include "cs-etm-session/schedule/job.h"

/* Call it for a fragment's jobs in order: a port's frames can only be found from the start. */
void job__prepare(struct job *job, struct port *port);

/* Returns 0 or a negative errno. */
int job__read_parts(struct job *job, struct worker_tools *tools);

/* Whether a draft can be made of @part: it has bytes, and their unit is known. */
static inline bool part__has_unit(const struct part *part, const struct job *job)
{
	return !part->barrier && part->id != INHERITED_ID &&
	       (part->id != NULL_TRACE_ID || job->fragment->framing == FRAMING_NONE);
}

#endif

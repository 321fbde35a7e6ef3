/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a job's bytes, and sorts them into its parts. */
#ifndef CS_ETM_SESSION_SCHEDULE_PARTS_H
#define CS_ETM_SESSION_SCHEDULE_PARTS_H

#include "cs-etm-session/schedule/job.h"

/* Call it for a fragment's jobs in order: a port's frames can only be found from the start. */
void job__prepare(struct job *job, struct port *port);

/* Returns 0 or a negative errno. */
int job__read_parts(struct job *job, struct worker_tools *tools);

/* Whether @part has bytes of a known unit, for the native engine. If so, sets up their @source. */
bool part__can_draft(const struct part *part, const struct job *job,
		     const struct worker_tools *tools, struct source *source);

#endif

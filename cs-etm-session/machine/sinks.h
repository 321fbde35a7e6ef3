/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Since when each sink may have been filling. A sink that CPUs share is emptied by the last of them
 * to stop, into that CPU's ring. Older kernels do not say which CPUs share one: there a sink is only
 * known to be empty when its own CPU has emptied it, or when no CPU at all is tracing.
 */
#ifndef CS_ETM_SESSION_MACHINE_SINKS_H
#define CS_ETM_SESSION_MACHINE_SINKS_H

#include "cs-etm-session/machine/fragment.h"
#include "cs-etm-session/machine/units.h"

/* A zeroed one knows of no sink. */
struct sinks {
	struct map shared; /* by sink, to one more than an index */
	ARRAY(struct filling) fillings;
	size_t nr_tracing; /* units */
};

/* These take records in time order. @unit may be NULL. The first two return 0 or -ENOMEM. */
int sinks__enable(struct sinks *sinks, struct ring *ring, struct unit *unit, uint64_t time);

/* Takes the AUX record of @fragment, and sets when its trace may have begun. */
int sinks__empty(struct sinks *sinks, struct unit *unit, struct fragment *fragment);

/* The earliest that a fragment of @ring can begin whose record has not come; or UINT64_MAX. */
uint64_t sinks__filling_since(const struct sinks *sinks, const struct units *units,
			      const struct ring *ring);

void sinks__set_tracing(struct sinks *sinks, struct unit *unit, bool tracing);
void sinks__free(struct sinks *sinks);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The content of `cs-etm timeline`: a track for each thread, and a slice for each call. */
#ifndef CS_ETM_TOOL_VIEWS_TRACKS_H
#define CS_ETM_TOOL_VIEWS_TRACKS_H

#include "cs-etm-tool/views/event-file.h"
#include "cs-etm-tool/views/selection.h"

struct tracks_job {
	struct selection *selection;
	struct event_file *file;
	uint64_t min_duration; /* as in axis.h */

	/* Results. */
	enum cs_etm_clock clock;
	uint64_t nr_slices, nr_tracks;
};

/* Decodes the recording into @job's file. Reports its own failure. */
int write_tracks(struct tracks_job *job, struct decoding *decoding);

#endif

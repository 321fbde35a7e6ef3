/* SPDX-License-Identifier: GPL-2.0 */
/* A file of trace-event JSON, as Perfetto and Chromium read it. Times are as in axis.h. */
#ifndef CS_ETM_TOOL_VIEWS_EVENT_FILE_H
#define CS_ETM_TOOL_VIEWS_EVENT_FILE_H

#include <zlib.h>

#include "cs-etm-base/array.h"
#include "cs-etm-base/map.h"
#include "cs-etm-tool/output.h"

struct event_file {
	struct output *output;
	z_stream gzip;
	bool compressed;
	ARRAY(char) text, spare; /* what is not yet written, and what may be being written */
	uint64_t size;		 /* of the text that has been written */
	uint64_t nr_events;
	struct key_map phrases;
};

/* Part of an event, as JSON. There are millions of events, and each part is spelled only once. */
typedef struct key_entry phrase;

struct event {
	const phrase *name, *track, *kind;
	const phrase *note; /* may be NULL */
	uint64_t time, duration;
};

/* @file must not move until it is closed. Returns 0 or -ENOMEM. */
int event_file__open(struct event_file *file, struct output *output, bool compressed);

/* The parts of an event. They last as long as @file is open. NULL if memory ran out. */
const phrase *event_file__name(struct event_file *file, const char *name);
const phrase *event_file__track(struct event_file *file, uint32_t pid, uint32_t tid);
const phrase *event_file__kind(struct event_file *file, bool slice, const char *category);
const phrase *event_file__note(struct event_file *file, const char *text);

/* These leave a failure in the output, reported. */
void event_file__slice(struct event_file *file, const struct event *event);
void event_file__instant(struct event_file *file, const struct event *event);

/* Gives a "process_name" or a "thread_name", as @what says. */
void event_file__name_track(struct event_file *file, const char *what, const phrase *track,
			    const char *name);

/* Ends the document with the name of its @axis or, if that is NULL, leaves it unfinished. */
void event_file__close(struct event_file *file, const char *axis);

#endif

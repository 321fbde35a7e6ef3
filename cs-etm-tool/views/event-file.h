/* SPDX-License-Identifier: GPL-2.0 */
/* A file of trace-event JSON, as Perfetto and Chromium read it. Times are as in axis.h. */
#ifndef CS_ETM_TOOL_VIEWS_EVENT_FILE_H
#define CS_ETM_TOOL_VIEWS_EVENT_FILE_H

#include <zlib.h>

#include "cs-etm-tool/output.h"

struct event_file {
	struct output *output;
	FILE *text;
	z_stream gzip;
	bool compressed;
	uint64_t size; /* of the text that has left its buffer */
	uint64_t nr_events;
};

struct event {
	uint32_t pid, tid;
	const char *name, *category;
	const char *note; /* may be NULL */
	uint64_t time, duration;
};

/* @file must not move until it is closed. Returns 0 or -ENOMEM. */
int event_file__open(struct event_file *file, struct output *output, bool compressed);

/* These leave a failure in the output, reported. */
void event_file__slice(struct event_file *file, const struct event *event);
void event_file__instant(struct event_file *file, const struct event *event);

/* Gives a "process_name" or a "thread_name", as @what says. */
void event_file__name(struct event_file *file, const char *what, uint32_t pid, uint32_t tid,
		      const char *name);

/* Ends the document with the name of its @axis or, if that is NULL, leaves it unfinished. */
void event_file__close(struct event_file *file, const char *axis);

#endif

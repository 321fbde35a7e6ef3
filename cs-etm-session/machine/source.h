/* SPDX-License-Identifier: GPL-2.0 */
/* One trace unit's bytes in one fragment: whose they are, and what code they ran over. */
#ifndef CS_ETM_SESSION_MACHINE_SOURCE_H
#define CS_ETM_SESSION_MACHINE_SOURCE_H

#include "cs-etm-session/machine/machine.h"

#define MAX_CLOCK_SKEW 10000000 /* ns */

struct source {
	struct code_source code;
	const struct machine *machine;
	const struct fragment *fragment;
	struct unit *unit;
	int32_t cpu;
	uint64_t selected_at;	/* the latest time that the last context can have had */
	struct turn_span turns; /* of its unit, while the fragment filled */
	int32_t default_tid;	/* for trace that has neither an ID nor a turn */
	/* A worker may not open images. It stops with -EAGAIN, and leaves here what it lacks. */
	bool may_open;
	struct binary *lacking;
	struct gap_site *gap_site; /* of the latest gap, if it has one */
};

/* @trace_id does not matter for raw trace. Returns false if no unit has it. */
bool source__init(struct source *source, const struct machine *machine,
		  const struct fragment *fragment, uint8_t trace_id, bool may_open);

/* perf's time for @ticks, or the fragment's if they do not tell. */
uint64_t source__time(const struct source *source, uint64_t ticks);

/* Whether @time is too long after the fragment's for its timestamp to be right. */
static inline bool source__is_after_end(const struct source *source, uint64_t time)
{
	return time > source->fragment->time && time - source->fragment->time > MAX_CLOCK_SKEW &&
	       !source->machine->clock.forced;
}

/* As code_source.find. With @lacking it opens no image, but names the one that is needed. */
int machine__find_code(const struct machine *machine, uint32_t view, uint64_t address,
		       struct code_span *span, struct binary **lacking);

/* Copies up to @size bytes, and returns how many. Only for the session's own thread. */
size_t machine__read_code(const struct machine *machine, uint32_t view, uint64_t address,
			  void *buffer, size_t size);

#endif

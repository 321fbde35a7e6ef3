/* SPDX-License-Identifier: GPL-2.0 */
/* The samples that views show as marks between what ran: exceptions, stops and losses. */
#ifndef CS_ETM_TOOL_VIEWS_GAPS_H
#define CS_ETM_TOOL_VIEWS_GAPS_H

#include <cs-etm/sample.h>

/* Whether a BRANCH sample enters an exception. */
static inline bool is_exception(const struct cs_etm_sample *sample)
{
	return (sample->flags & CS_ETM_FLAG_CALL) &&
	       (sample->flags & (CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT));
}

static inline bool is_mark(const struct cs_etm_sample *sample)
{
	return sample->type == CS_ETM_SAMPLE_LOSS ||
	       (sample->type == CS_ETM_SAMPLE_BRANCH &&
		((sample->flags & CS_ETM_FLAG_TRACE_END) || is_exception(sample)));
}

/* For a BRANCH sample that is a mark. */
static inline const char *mark_name(const struct cs_etm_sample *sample)
{
	if (!is_exception(sample))
		return "trace stops";
	if (sample->flags & CS_ETM_FLAG_SYSCALL)
		return "system call";
	return sample->flags & CS_ETM_FLAG_ASYNC ? "interrupt" : "fault";
}

#endif

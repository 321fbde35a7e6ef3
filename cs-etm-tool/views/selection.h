/* SPDX-License-Identifier: GPL-2.0 */
/* --tid, --cpu, --time, --symbol, --kernel, --user and --last: which part of a trace a view shows. */
#ifndef CS_ETM_TOOL_VIEWS_SELECTION_H
#define CS_ETM_TOOL_VIEWS_SELECTION_H

#include "cs-etm-base/sample-kinds.h"
#include "cs-etm-tool/decoding.h"

#define NS_PER_SECOND 1000000000ull

enum {
	FLAG_TID = FLAG_LONG_ONLY,
	FLAG_TIME,
	FLAG_LAST,
	FLAG_KERNEL,
	FLAG_USER,
	FLAG_AFTER_SELECTION, /* the first key left for the verb */
};

/* Rows for a verb's table of flags. */
#define SELECTION_FLAGS                                                                      \
	{ FLAG_TID, "tid", "LIST", "only these threads, such as 4100,4102" },                \
		{ 'C', "cpu", "LIST", "only these CPUs, such as 0,2-3" },                    \
		{ FLAG_TIME, "time", "FROM,TO", "only these seconds; either may be empty" }, \
		{ 'S', "symbol", "LIST", "only these functions; * and ? are wildcards" },    \
		{ FLAG_KERNEL, "kernel", NULL, "only the kernel's code" },                   \
		{ FLAG_USER, "user", NULL, "only programs' code" }

struct interval {
	uint64_t first, last;
};

struct intervals {
	ARRAY(struct interval) all; /* none stands for every number */
};

/* A zeroed one selects everything. */
struct selection {
	struct intervals tids, cpus, times;
	ARRAY(char *) symbols;
	bool kernel, user; /* neither stands for both */
	uint64_t last;

	/* An item is what --last counts: a call, a branch or an instruction. */
	uint64_t nr_items;  /* met in this pass */
	uint64_t nr_hidden; /* how many first items this pass must not show */
};

/* What selection__decode() runs, perhaps several times over. */
struct view {
	struct cs_etm_session_opts opts; /* what samples it needs */
	void *context;
	int (*begin)(void *context, struct cs_etm_session *session);
	cs_etm_sample_fn on_sample; /* gets only the chosen threads, but all their samples */
	int (*end)(void *context, int error); /* follows every begin; returns @error or its own */
	bool nested;			      /* --symbol also selects what the functions call */
};

/* Takes one of the flags above, 'C' or 'S'. A bad value is a usage error. */
void selection__set(struct selection *selection, int key, const char *value);
void selection__free(struct selection *selection);

/* Decimal text, such as "1.25", times @scale, which is a power of ten. Moves @text past it. */
bool parse_decimal(const char **text, uint64_t scale, uint64_t *value);

/*
 * Decodes the recording for @view and reports what was lost. With --last, earlier passes that show
 * nothing find where to start. Fails, saying why, if no item was selected.
 */
int selection__decode(struct selection *selection, struct decoding *decoding,
		      const struct view *view);

bool selection__has_symbol(const struct selection *selection, const char *name);

static inline bool intervals__have(const struct intervals *intervals, uint64_t number)
{
	array_for_each(interval, &intervals->all)
		if (interval->first <= number && number <= interval->last)
			return true;
	return !intervals->all.nr;
}

/* Whether --cpu and --time let @sample through. */
static inline bool selection__has_moment(const struct selection *selection,
					 const struct cs_etm_sample *sample)
{
	return intervals__have(&selection->cpus, sample->cpu) &&
	       intervals__have(&selection->times, sample->time);
}

/* Whether --kernel and --user do. */
static inline bool selection__has_mode(const struct selection *selection,
				       const struct cs_etm_sample *sample)
{
	return selection->kernel == selection->user ||
	       selection->user == cpumode__is_user(sample->cpumode);
}

static inline bool selection__has_sample(const struct selection *selection,
					 const struct cs_etm_sample *sample)
{
	return selection__has_moment(selection, sample) && selection__has_mode(selection, sample);
}

/* Counts @nr items. Returns how many of them, from the first, must stay hidden. */
static inline uint64_t selection__count(struct selection *selection, uint64_t nr)
{
	uint64_t to_hide =
		selection->nr_hidden - min_u64(selection->nr_hidden, selection->nr_items);

	selection->nr_items += nr;
	return min_u64(nr, to_hide);
}

/* Whether what lies between items, such as a gap, is to be shown now. */
static inline bool selection__is_showing(const struct selection *selection)
{
	return !selection->nr_hidden || selection->nr_items > selection->nr_hidden;
}

#endif

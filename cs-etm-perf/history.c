// SPDX-License-Identifier: GPL-2.0
/*
 * --itrace=L and G. script and report get the stacks in the parsed sample, as from Intel PT. inject
 * parses its input by the attr that it also writes, so there each event gets a twin with the stacks,
 * and its samples move over to that.
 */
#include "cs-etm-perf/module.h"

#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "util/branch.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/intlist.h"

/* Enough for any chain, with a context mark before each address. */
#define CALLCHAIN_ROOM (2 * CS_ETM_MAX_CALLCHAIN + 2)

static int new_session(struct etm_module *etm, const union perf_event *info,
		       const struct cs_etm_session_opts *opts, struct cs_etm_session **session)
{
	return cs_etm_session__new(opts, session) ?: etm_module__look_ahead(etm, info, *session);
}

static int prepare_events(struct etm_module *etm)
{
	struct etm_history *history = &etm->history;
	struct evsel *evsel;

	if (etm->synth.inject) {
		/* Else a newer perf adds stacks too, to the events that keep no samples. */
		etm->perf->itrace_synth_opts->add_last_branch = false;
		history->twins = intlist__new(NULL);
		return history->twins ? 0 : -ENOMEM;
	}
	evlist__for_each_entry(etm->perf->evlist, evsel) {
		struct perf_event_attr extended = evsel->core.attr;

		cs_etm_itrace__extend_attr(&history->itrace, &extended);
		evsel->synth_sample_type |= extended.sample_type & ~evsel->core.attr.sample_type;
	}
	history->branches = zalloc(sizeof(*history->branches) +
				   CS_ETM_MAX_BRANCHES * sizeof(struct branch_entry));
	history->callchain = zalloc(sizeof(*history->callchain) + CALLCHAIN_ROOM * sizeof(u64));
	return history->branches && history->callchain ? 0 : -ENOMEM;
}

int etm_module__new_sessions(struct etm_module *etm, const union perf_event *info)
{
	struct etm_history *history = &etm->history;
	struct cs_etm_session_opts opts = etm->opts;
	int err;

	if (!history->itrace.add_branches && !history->itrace.add_callchain)
		return new_session(etm, info, &opts, &etm->session);
	opts.samples = CS_ETM_SAMPLE_HISTORY;
	opts.on_sample = NULL;
	opts.branch_depth = history->itrace.add_branches;
	opts.callchain_depth = history->itrace.add_callchain;
	err = new_session(etm, info, &opts, &history->session) ?: prepare_events(etm);
	/* Stacks are found ahead of their time, which other samples must not be. */
	if (err || !etm->opts.samples)
		etm->session = history->session;
	else
		err = new_session(etm, info, &etm->opts, &etm->session);
	return err;
}

static int find_twin(struct etm_module *etm, struct evsel *evsel, struct evsel **twin)
{
	struct int_node *node = intlist__findnew(etm->history.twins, evsel->core.idx);
	struct perf_event_attr attr = evsel->core.attr;
	int err;

	if (!node)
		return -ENOMEM;
	*twin = node->priv;
	if (*twin)
		return 0;
	cs_etm_itrace__extend_attr(&etm->history.itrace, &attr);
	attr.size = sizeof(attr);
	err = perf_session__deliver_synth_attr_event(
		etm->perf, &attr, 2ull * ID_OFFSET + (evsel->core.ids ? evsel->core.id[0] : 0));
	if (err)
		return err;
	*twin = node->priv = evlist__last(etm->perf->evlist);
	free((*twin)->name);
	(*twin)->name = strdup(evsel__name(evsel));
	return 0;
}

static int inject_twin(struct etm_module *etm, struct evsel *evsel, const union perf_event *record,
		       const struct cs_etm_sample *stacks)
{
	struct perf_sample sample;
	struct evsel *twin;
	int err = find_twin(etm, evsel, &twin) ?: etm_module__separate(etm, stacks);

	if (err || twin->id_pos < 0 ||
	    !cs_etm_itrace__extend_sample(&etm->history.itrace, &evsel->core.attr, record, stacks,
					  etm->record))
		return err;
	etm->record->sample.array[twin->id_pos] = twin->core.id[0];
	err = evsel__parse_sample(twin, etm->record, &sample) ?:
		      perf_session__deliver_synth_event(etm->perf, etm->record, &sample);
	perf_sample__exit(&sample);
	etm->perf_failed = err;
	return err ?: 1;
}

static void attach_stacks(struct etm_history *history, const struct evsel *evsel,
			  struct perf_sample *sample, const struct cs_etm_sample *stacks)
{
	if (evsel->synth_sample_type & PERF_SAMPLE_BRANCH_STACK) {
		history->branches->nr = stacks->nr_branches;
		history->branches->hw_idx = -1ULL;
		if (stacks->nr_branches)
			memcpy(history->branches->entries, stacks->branches,
			       stacks->nr_branches * sizeof(*stacks->branches));
		sample->branch_stack = history->branches;
		sample->no_hw_idx = false;
	}
	if (evsel->synth_sample_type & PERF_SAMPLE_CALLCHAIN) {
		history->callchain->nr = min_t(u64, stacks->nr_callchain, CALLCHAIN_ROOM);
		memcpy(history->callchain->ips, stacks->callchain,
		       history->callchain->nr * sizeof(u64));
		sample->callchain = history->callchain;
	}
}

int etm_module__add_history(struct etm_module *etm, union perf_event *record,
			    struct perf_sample *sample)
{
	struct evsel *evsel = evlist__event2evsel(etm->perf->evlist, record);
	const struct cs_etm_sample *stacks;
	int found = cs_etm_session__history(etm->history.session, record, &stacks);

	if (found < 0 || !evsel)
		return min(found, 0);
	if (etm->synth.inject)
		return inject_twin(etm, evsel, record, stacks);
	attach_stacks(&etm->history, evsel, sample, stacks);
	return 0;
}

void etm_module__free_history(struct etm_module *etm)
{
	struct etm_history *history = &etm->history;

	if (history->session != etm->session)
		cs_etm_session__delete(history->session);
	intlist__delete(history->twins);
	free(history->branches);
	free(history->callchain);
	*history = (struct etm_history){};
}

// SPDX-License-Identifier: GPL-2.0
/* Hands a session's samples to perf. */
#include "cs-etm-perf/module.h"

#include <stdlib.h>
#include <string.h>

#include "util/callchain.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/thread-stack.h"
#include "util/time-utils.h"

static struct evsel **evsel_of(struct etm_module *etm, enum cs_etm_sample_type type)
{
	return &etm->evsels[__builtin_ctz(type)];
}

static int add_event(struct etm_module *etm, const struct cs_etm_synth_event *event)
{
	struct perf_event_attr attr = {};
	int err;

	memcpy(&attr, event->attr, min(event->attr_size, sizeof(attr)));
	attr.size = sizeof(attr);
	err = perf_session__deliver_synth_attr_event(etm->perf, &attr, event->id);
	if (err)
		return err;

	*evsel_of(etm, event->type) = evlist__last(etm->perf->evlist);
	if (event->type == CS_ETM_SAMPLE_TRANSACTION) {
		free(evlist__last(etm->perf->evlist)->name);
		evlist__last(etm->perf->evlist)->name = strdup(event->name);
	}
	return 0;
}

static struct evsel *find_trace_event(const struct etm_module *etm)
{
	struct evsel *evsel;

	evlist__for_each_entry(etm->perf->evlist, evsel)
		if (evsel->core.attr.type == etm->pmu_type)
			return evsel;
	return NULL;
}

/* The tools looked at the recording's events for these before ours existed. */
static int announce_stacks(struct etm_module *etm)
{
	const struct cs_etm_itrace *itrace = &etm->history.itrace;

	if ((etm->opts.branch_depth || itrace->add_branches) && etm->synth.inject)
		perf_header__set_feat(&etm->perf->header, HEADER_BRANCH_STACK);
	if (!(etm->opts.callchain_depth || itrace->add_callchain) || symbol_conf.use_callchain)
		return 0;
	symbol_conf.use_callchain = true;
	return callchain_register_param(&callchain_param) < 0 ? -EINVAL : 0;
}

int etm_module__add_events(struct etm_module *etm)
{
	struct cs_etm_events_opts opts = { .size = sizeof(opts), .session = &etm->opts };
	const struct cs_etm_synth_event *event;
	struct evsel *trace = find_trace_event(etm);
	int err;

	if (!trace) {
		pr_err("cs-etm: none of the recording's events is the trace event\n");
		return -EINVAL;
	}
	opts.trace_attr = &trace->core.attr;
	opts.trace_attr_size = sizeof(trace->core.attr);
	opts.first_id = (trace->core.ids ? trace->core.id[0] : 0) + ID_OFFSET;
	opts.timed = etm->opts.timestamps_as_time;

	etm->record = malloc(CS_ETM_MAX_RECORD_SIZE);
	err = etm->record ? cs_etm_events__new(&opts, &etm->events) : -ENOMEM;
	for (size_t i = 0; !err && (event = cs_etm_events__event(etm->events, i)); i++)
		err = add_event(etm, event);
	return err ?: announce_stacks(etm);
}

/*
 * -F +callindent reads the depth of perf's thread stack, which is made as deep as ours. Its frame N
 * returns to address N.
 */
static int mirror_stack(struct etm_module *etm, const struct cs_etm_sample *s)
{
	struct thread *thread = machine__findnew_thread(&etm->perf->machines.host, s->pid, s->tid);
	size_t depth = s->depth;
	int err = 0;

	if (!thread)
		return -ENOMEM;
	if ((s->flags & CS_ETM_FLAG_CALL) && !(s->flags & CS_ETM_FLAG_TRACE_END))
		depth++;
	else if ((s->flags & CS_ETM_FLAG_RETURN) && depth)
		depth--;
	err = thread_stack__event(thread, s->cpu, PERF_IP_FLAG_RETURN, 1, depth + 1, 0, 1, true, 0,
				  false);
	for (size_t n = thread_stack__depth(thread, s->cpu); !err && n < depth; n++)
		err = thread_stack__event(thread, s->cpu, PERF_IP_FLAG_CALL, n + 1, UINT64_MAX, 0,
					  1, true, 0, false);
	thread__put(thread);
	return err;
}

static bool is_wanted(const struct etm_module *etm, const struct cs_etm_sample *s)
{
	return !etm->synth.range_num ||
	       !perf_time__ranges_skip_sample(etm->synth.ptime_range, etm->synth.range_num,
					      s->time);
}

/* Adds what the tools can show but a record has no room for. */
static void complete_sample(struct etm_module *etm, const struct cs_etm_sample *s,
			    struct perf_sample *sample)
{
	sample->cpu = s->cpu;
	sample->time = s->time;
	sample->flags = s->flags & CS_ETM_PERF_FLAGS;
	sample->insn_cnt = s->ipc_instructions;
	sample->cyc_cnt = s->ipc_cycles;
	sample->insn_len = cs_etm_session__read_code(etm->session, s->space, s->ip, sample->insn,
						     s->insn_size);
}

static int deliver_sample(struct etm_module *etm, const struct cs_etm_sample *s)
{
	struct evsel *evsel = *evsel_of(etm, s->type);
	struct perf_sample sample;
	int err = evsel__parse_sample(evsel, etm->record, &sample);

	if (!err) {
		sample.id = evsel->core.id[0];
		if (!etm->synth.inject)
			complete_sample(etm, s, &sample);
		err = perf_session__deliver_synth_event(etm->perf, etm->record, &sample);
	}
	perf_sample__exit(&sample);
	return err;
}

int etm_module__note_record(struct etm_module *etm, union perf_event *record)
{
	struct evsel *evsel;

	if (!etm->synth.inject)
		return 0;
	evsel = evlist__event2evsel(etm->perf->evlist, record);
	return evsel ? cs_etm_events__note_record(etm->events, record, &evsel->core.attr) : 0;
}

int etm_module__separate(struct etm_module *etm, const struct cs_etm_sample *s)
{
	struct perf_sample sample;
	const void *mapping;
	int err = cs_etm_events__separate(etm->events, s, &mapping);

	if (err || !mapping)
		return err;
	err = evlist__parse_sample(etm->perf->evlist, (void *)mapping, &sample) ?:
		      perf_session__deliver_synth_event(etm->perf, (void *)mapping, &sample);
	perf_sample__exit(&sample);
	return err;
}

int etm_module__deliver(void *context, const struct cs_etm_sample *sample)
{
	struct etm_module *etm = context;
	int err = 0;

	if (session_done())
		return -EINTR;
	/* Where trace resumes, the stack is shown as it was where trace stopped. */
	if (sample->type == CS_ETM_SAMPLE_BRANCH && etm->synth.thread_stack &&
	    !(sample->flags & CS_ETM_FLAG_TRACE_BEGIN))
		err = mirror_stack(etm, sample);
	if (err || !is_wanted(etm, sample) ||
	    !cs_etm_events__encode(etm->events, sample, etm->record))
		return err;

	if (etm->jitdumps && etm_module__map_jit_code(etm, sample))
		return -ENOMEM;
	if (sample->type == CS_ETM_SAMPLE_LOSS)
		err = perf_session__deliver_synth_event(etm->perf, etm->record, NULL);
	else
		err = etm_module__separate(etm, sample) ?: deliver_sample(etm, sample);
	etm->perf_failed = err;
	return err;
}

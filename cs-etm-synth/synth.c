// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/synth.h"

#include "cs-etm-synth/call-stack.h"

#define PERIODIC_SAMPLES (CS_ETM_SAMPLE_INSTRUCTIONS | CS_ETM_SAMPLE_CYCLES)

void synth__init(struct synth *synth, const struct cs_etm_session_opts *opts, struct tally *tally)
{
	struct cs_etm_session_opts *ours = &synth->opts;

	*ours = *opts;
	ours->period = opts->period ?: 1;
	if (opts->count || !opts->on_sample)
		ours->samples = ours->skip_instructions = 0;
	if (!(ours->samples & PERIODIC_SAMPLES))
		ours->branch_depth = ours->callchain_depth = 0;
	if (!(ours->samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		ours->window = CS_ETM_WINDOW_LAST;
	synth->tally = opts->count ? tally : NULL;
	synth->follows_branches = (ours->samples & CS_ETM_SAMPLE_BRANCH) || ours->callchain_depth;
}

static void mark_exec(const struct owner *owner, struct cs_etm_sample *sample)
{
	struct synth_thread *thread = owner->thread;

	if (!owner->program || owner->program == thread->program)
		return;
	if (thread->program)
		sample->flags |= CS_ETM_FLAG_EXEC;
	thread->program = owner->program;
}

static int follow_calls(struct synth *synth, struct synth_thread *thread,
			struct cs_etm_sample *sample)
{
	thread->calls = thread->calls ?: call_stack__new();
	if (!thread->calls)
		return -ENOMEM;
	synth->losses += sample->type == CS_ETM_SAMPLE_LOSS && loss_hides_calls(sample->loss);
	if ((sample->flags & CS_ETM_FLAG_TRACE_BEGIN) && thread->losses != synth->losses) {
		call_stack__doubt(thread->calls, sample->addr);
		thread->losses = synth->losses;
	}
	if (sample->type & (CS_ETM_SAMPLE_BRANCH | CS_ETM_SAMPLE_LOSS))
		return call_stack__follow(thread->calls, sample);
	if (sample->type & PERIODIC_SAMPLES) {
		sample->callchain = synth->callchain;
		sample->nr_callchain = call_stack__chain(thread->calls, sample, synth->callchain,
							 synth->opts.callchain_depth);
	}
	return 0;
}

static int complete(struct synth *synth, const struct owner *owner, struct cs_etm_sample *sample)
{
	struct synth_thread *thread = owner->thread;

	sample->pid = owner->pid;
	sample->tid = owner->tid;
	sample->cpu = owner->cpu;
	sample->cpumode = owner->cpumode;
	sample->space = owner->view;
	sample->time = max_u64(min_u64(sample->time, owner->latest_time), thread->time);
	thread->time = sample->time;
	if (sample->type == CS_ETM_SAMPLE_BRANCH)
		mark_exec(owner, sample);
	return synth->opts.callchain_depth ? follow_calls(synth, thread, sample) : 0;
}

static int deliver(struct synth *synth, const struct owner *owner, struct cs_etm_sample *sample)
{
	struct cs_etm_session_opts *opts = &synth->opts;

	synth->instruction_samples += sample->type == CS_ETM_SAMPLE_INSTRUCTIONS;
	if (!owner->wanted || !(sample->type & opts->samples) ||
	    (sample->type == CS_ETM_SAMPLE_BRANCH && opts->branch_filter &&
	     !(sample->flags & opts->branch_filter)))
		return 0;
	if (opts->skip_samples && sample->type != CS_ETM_SAMPLE_LOSS) {
		opts->skip_samples--;
		return 0;
	}
	return opts->on_sample(opts->context, sample);
}

int synth__emit(struct synth *synth, const struct owner *owner, struct cs_etm_sample *sample)
{
	if (synth->opts.skip_instructions)
		return 0;
	return complete(synth, owner, sample) ?: deliver(synth, owner, sample);
}

int synth__hold(struct synth *synth, const struct owner *owner, struct cs_etm_sample *sample)
{
	struct last_sample *last = &synth->last;

	if (complete(synth, owner, sample))
		return -ENOMEM;
	last->sample = *sample;
	last->owner = *owner;
	last->sample.branches = memcpy(last->branches, sample->branches,
				       sample->nr_branches * sizeof(*last->branches));
	last->sample.callchain = memcpy(last->callchain, synth->callchain,
					sample->nr_callchain * sizeof(*last->callchain));
	return 0;
}

int synth__finish(struct synth *synth)
{
	struct cs_etm_sample sample = synth->last.sample;

	synth->last.sample.period = 0;
	return sample.period ? deliver(synth, &synth->last.owner, &sample) : 0;
}

void synth_thread__exit(struct synth_thread *thread)
{
	if (thread->calls)
		call_stack__delete(thread->calls);
}

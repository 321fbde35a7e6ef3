// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-synth/synth.h"

#include "cs-etm-synth/span.h"

/* Where calls are followed, no branch with one of these is passed over. */
#define RARE_FLAGS                                                         \
	(CS_ETM_FLAG_SYSCALL | CS_ETM_FLAG_INTERRUPT | CS_ETM_FLAG_ASYNC | \
	 CS_ETM_FLAG_TRACE_BEGIN | CS_ETM_FLAG_TRACE_END)

static bool samples_each_range(const struct cs_etm_session_opts *opts)
{
	if (opts->samples & CS_ETM_SAMPLE_RANGE)
		return true;
	if ((opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) && opts->window != CS_ETM_WINDOW_BRS &&
	    opts->period_unit == CS_ETM_PERIOD_TICKS)
		return true;
	return (opts->samples & CS_ETM_SAMPLE_BRANCH) &&
	       (!opts->follow_calls || !opts->branch_filter || (opts->branch_filter & ~RARE_FLAGS));
}

void synth__init(struct synth *synth, const struct cs_etm_session_opts *opts,
		 const struct synth_ops *ops)
{
	struct cs_etm_session_opts *ours = &synth->opts;

	synth->ops = ops;
	*ours = *opts;
	ours->period = opts->period ?: 1;
	if (opts->count || opts->count_calls || (!opts->on_sample && !opts->encode))
		ours->samples = 0;
	if (!ours->samples)
		ours->skip_instructions = 0;
	if (!(ours->samples & (PERIODIC_SAMPLES | CS_ETM_SAMPLE_HISTORY)))
		ours->branch_depth = ours->callchain_depth = 0;
	if (!(ours->samples & CS_ETM_SAMPLE_INSTRUCTIONS))
		ours->window = CS_ETM_WINDOW_LAST;
	if (!(ours->samples & CS_ETM_SAMPLE_CALL) && !ours->count_calls)
		ours->list_functions = NULL;
	ours->follow_calls |= ours->callchain_depth || ours->list_functions;
	synth->each_range = samples_each_range(ours);
	synth->spans = (ours->samples & CS_ETM_SAMPLE_INSTRUCTIONS) && !synth->each_range &&
		       ours->window != CS_ETM_WINDOW_BRS && !ours->follow_calls;
	/* A call can be left out only if no other sample may fall in it. */
	if (ours->skip_instructions || synth->each_range || ours->callchain_depth ||
	    (ours->samples & PERIODIC_SAMPLES))
		ours->shortest_call = 0;
}

int synth__deliver(struct synth *synth, const struct owner *owner,
		   const struct cs_etm_sample *sample)
{
	struct cs_etm_session_opts *opts = &synth->opts;
	int err;

	synth->instruction_samples += sample->type == CS_ETM_SAMPLE_INSTRUCTIONS;
	if (!owner->wanted || !(sample->type & opts->samples))
		return 0;
	if (opts->skip_samples && sample->type != CS_ETM_SAMPLE_LOSS) {
		opts->skip_samples--;
		return 0;
	}
	synth->delivered += sample->type != CS_ETM_SAMPLE_LOSS;
	err = opts->on_sample ? opts->on_sample(opts->context, sample) : 0;
	if (err || !opts->encode)
		return err;
	if (sample->nr_branches || !opts->branch_depth) {
		owner->thread->shown = true;
		owner->thread->shown_pid = owner->pid;
	}
	return synth->ops->encode(synth, sample);
}

static bool can_put_off(const struct owner *owner)
{
	return owner->thread->shown && owner->thread->shown_pid == owner->pid;
}

struct delivery {
	struct synth *synth;
	const struct owner *owner;
};

static int deliver_one(void *context, const struct cs_etm_sample *sample)
{
	const struct delivery *delivery = context;

	return synth__deliver(delivery->synth, delivery->owner, sample);
}

int synth__deliver_span(struct synth *synth, const struct owner *owner, struct span *span,
			struct branch_ring *ring, uint64_t nr)
{
	if (owner->wanted && !can_put_off(owner))
		return span__give(span, ring, nr, deliver_one, &(struct delivery){ synth, owner });
	synth->instruction_samples += nr;
	if (!owner->wanted) {
		span__skip(span, ring, nr);
		return 0;
	}
	synth->delivered += nr;
	return synth->ops->encode_span(synth, span, ring, nr);
}

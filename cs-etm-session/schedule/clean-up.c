// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/clean-up.h"

struct leftovers {
	struct dispatch *dispatch;
	pthread_mutex_t lock; /* of the spares */
};

static bool free_a_spare(struct leftovers *leftovers)
{
	struct dispatch *dispatch = leftovers->dispatch;
	struct batch *batch;
	struct job *job;

	pthread_mutex_lock(&leftovers->lock);
	batch = spare_batches__pop(&dispatch->pipeline->spare_batches, true);
	job = dispatch->spare_jobs;
	if (job)
		dispatch->spare_jobs = job->next;
	pthread_mutex_unlock(&leftovers->lock);
	digested_batch__delete(batch);
	if (job)
		job__delete(job);
	return batch || job;
}

static int free_slice(void *context, struct slice slice)
{
	struct leftovers *leftovers = context;
	struct workers *workers = leftovers->dispatch->workers;

	slice_for_each(i, slice, workers->nr)
		worker_tools__forget_code(&workers->each[i].tools);
	while (free_a_spare(leftovers))
		;
	return 0;
}

int dispatch__clean_up(struct dispatch *dispatch)
{
	struct leftovers leftovers = { dispatch, PTHREAD_MUTEX_INITIALIZER };
	struct pipeline *pipeline = dispatch->pipeline;

	outlet__recycle(&pipeline->outlet, sampling__exit(&pipeline->sampling));
	step_pool__drop_store(&dispatch->workers->pool);
	return workers__share(dispatch->workers, dispatch->workers->nr_started, free_slice,
			      &leftovers);
}

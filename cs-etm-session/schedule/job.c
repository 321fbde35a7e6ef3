// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/job.h"

#include "cs-etm-session/schedule/parts.h"

static int draft_part(struct job *job, struct part *part, struct worker_tools *tools)
{
	struct engine_setup setup;
	struct source source;
	int err = -ENOSPC;

	if (!part__can_draft(part, job, tools, &source))
		return 0;
	setup = worker_tools__engine_setup(tools, &source);
	part->piece.first = !job->offset;
	/* Many workers at once can fill a store before any has noticed. */
	for (int tries = 0; tries < 2 && err == -ENOSPC; tries++)
		err = worker_tools__cache(tools) ?
			      piece__draft(&part->piece, &setup, tools->cache) :
			      -ENOMEM;
	job->work.lacking = source.lacking;
	return err == -ENOSPC ? 0 : err;
}

int job__run(struct work *work, struct worker_tools *tools)
{
	struct job *job = container_of(work, struct job, work);
	int err = counts__add_tally(&tools->counts, &job->tally) ?: job__read_parts(job, tools);

	for (size_t i = 0; i < job->nr_parts && !err; i++)
		err = draft_part(job, &job->parts.items[i], tools);
	/* Last, because a job that lacks an image is run again. */
	for (size_t i = 0; i < job->nr_parts && !err; i++)
		if (job->parts.items[i].piece.draft.exists)
			err = worker_tools__prepare_draft(tools, &job->parts.items[i].piece.draft);
	return err;
}

void job__delete(struct job *job)
{
	array_for_each(part, &job->parts) {
		array__free(&part->piece.bytes);
		digested_batch__delete(part->piece.draft.batch);
	}
	array__free(&job->parts);
	array__free(&job->port_frames);
	tally__free(&job->tally);
	free(job);
}

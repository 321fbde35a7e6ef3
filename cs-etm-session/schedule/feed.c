// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/feed.h"

#include "cs-etm-session/schedule/parts.h"

struct feed *feed__new(const struct fragment *fragment)
{
	struct feed *feed = calloc(1, sizeof(*feed));

	if (feed) {
		feed->copy = *fragment;
		feed->fragment = &feed->copy;
		feed->port.framing = fragment->framing;
		feed->id = INHERITED_ID;
		feed->loss = fragment->loss;
	}
	return feed;
}

static void retire_job(struct feed *feed, struct dispatch *dispatch)
{
	struct job *job = feed->first_job;

	feed->first_job = job->next;
	feed->nr_jobs--;
	dispatch->bytes_out -= max_u64(job->size, MIN_JOB_WEIGHT);
	job->next = dispatch->spare_jobs;
	dispatch->spare_jobs = job;
}

void feed__remove(struct feed *feed, struct stream *stream)
{
	struct stream **link = &feed->streams;

	while (*link != stream)
		link = &(*link)->next;
	*link = stream->next;
	stream__exit(stream);
	free(stream);
}

void feed__delete(struct feed *feed, struct dispatch *dispatch)
{
	while (feed->streams)
		feed__remove(feed, feed->streams);
	while (feed->first_job)
		retire_job(feed, dispatch);
	free(feed);
}

int feed__submit(struct feed *feed, struct dispatch *dispatch)
{
	struct job *job = dispatch->spare_jobs ?: calloc(1, sizeof(*job));

	if (!job)
		return -ENOMEM;
	dispatch->spare_jobs = job->next;
	job->next = NULL;
	job->fragment = feed->fragment;
	job->offset = feed->submitted;
	job->size = min_u64(feed->fragment->size - feed->submitted,
			    pipeline__job_size(dispatch->pipeline));
	if (feed->first_job)
		feed->last_job->next = job;
	else
		feed->first_job = job;
	feed->last_job = job;
	feed->nr_jobs++;
	feed->submitted += job->size;
	dispatch->bytes_out += max_u64(job->size, MIN_JOB_WEIGHT);
	swap(job->tally, dispatch->pipeline->tally);
	job__prepare(job, &feed->port);
	workers__submit(dispatch->workers, &job->work, job__run);
	return 0;
}

static int add_stream(struct feed *feed, struct dispatch *dispatch, const struct source *source,
		      struct stream **added)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	int err;

	if (!stream)
		return -ENOMEM;
	err = stream__init(stream, dispatch->pipeline, source);
	stream->feed = feed;
	stream->serial = dispatch->nr_streams++;
	stream->hungry = true;
	stream->start_loss = feed->loss;
	stream->next = feed->streams;
	feed->streams = *added = stream;
	return err;
}

/* Returns the feed's loss the first time, and then none. */
static enum cs_etm_loss_cause untold_loss(struct feed *feed)
{
	bool told = feed->loss_told;

	feed->loss_told = feed->loss;
	return told ? CS_ETM_LOSS_NONE : feed->loss;
}

static int tell_loss(struct feed *feed, struct stream *stream)
{
	enum cs_etm_loss_cause loss = untold_loss(feed);

	return loss ? stream__lose(stream, loss, 0) : 0;
}

static int end_streams(struct feed *feed)
{
	int err = 0;

	for (size_t id = 0; feed->nr_ids && !err; id++) {
		if (!feed->by_id[id])
			continue;
		err = stream__end(feed->by_id[id], untold_loss(feed));
		feed->by_id[id] = NULL;
		feed->nr_ids--;
	}
	return err;
}

/* For bytes that belong to no stream. */
static void count_loss(struct pipeline *pipeline, enum cs_etm_loss_cause cause, bool is_new,
		       size_t bytes)
{
	pipeline->losses[cause].gaps += is_new;
	pipeline->losses[cause].bytes += bytes;
	pipeline->totals.trace_bytes += bytes;
	pipeline->totals.lost_bytes += bytes;
}

/* Framed bytes that come before any ID, or are junk under the null ID. */
static void lose_ownerless(struct feed *feed, struct pipeline *pipeline, const struct part *part)
{
	enum cs_etm_loss_cause cause = CS_ETM_LOSS_BAD_PACKET;
	size_t bytes = part->piece.bytes.nr;

	if (part->id == INHERITED_ID && feed->id == INHERITED_ID)
		cause = CS_ETM_LOSS_NO_SYNC;
	else if (part->id == INHERITED_ID)
		array_for_each(byte, &part->piece.bytes)
			bytes -= !*byte;
	if (bytes)
		count_loss(pipeline, feed->loss ?: cause, !feed->loss, bytes);
}

static int deal_part(struct feed *feed, struct dispatch *dispatch, struct part *part)
{
	uint8_t id = part->id == INHERITED_ID ? feed->id : part->id;
	bool framed = feed->fragment->framing != FRAMING_NONE;
	struct pipeline *pipeline = dispatch->pipeline;
	struct source source;
	int err = 0;

	if (part->barrier) {
		err = end_streams(feed);
		feed->loss_told = false;
		feed->loss = feed->loss ?: CS_ETM_LOSS_TRUNCATED;
		return err;
	}
	if (id == INHERITED_ID || (id == NULL_TRACE_ID && framed)) {
		lose_ownerless(feed, pipeline, part);
		return 0;
	}
	if (framed && units__is_other_source(&pipeline->machine->units, feed->fragment->cpu, id)) {
		pipeline->totals.other_bytes += part->piece.bytes.nr;
		return 0;
	}
	if (!feed->by_id[id]) {
		if (!source__init(&source, pipeline->machine, feed->fragment, id, true)) {
			count_loss(pipeline, CS_ETM_LOSS_UNKNOWN_SOURCE, true,
				   part->piece.bytes.nr);
			return 0;
		}
		err = add_stream(feed, dispatch, &source, &feed->by_id[id]);
		feed->nr_ids += !err;
		/* An ETR that fills loses its oldest bytes, and a TRBE those that would follow. */
		if (!err && framed)
			err = tell_loss(feed, feed->by_id[id]);
	}
	pipeline->totals.trace_bytes += part->piece.bytes.nr;
	return err ?: stream__take(feed->by_id[id], part);
}

/* Losses with no trace to hang on get a stream of their own. */
static int end_feed(struct feed *feed, struct dispatch *dispatch)
{
	const struct fragment *fragment = feed->fragment;
	struct fragment any_unit = *fragment;
	struct stream *stream;
	struct source source;
	int err = end_streams(feed);

	feed->ended = true;
	if (err || (!fragment->missing && (!feed->loss || feed->loss_told)))
		return err;
	any_unit.framing = FRAMING_NONE;
	source__init(&source, dispatch->pipeline->machine, &any_unit, NULL_TRACE_ID, true);
	source.fragment = fragment;
	err = add_stream(feed, dispatch, &source, &stream) ?: tell_loss(feed, stream);
	if (err)
		return err;
	stream->cursor.ended = true;
	dispatch->pipeline->totals.trace_bytes += fragment->missing;
	return fragment->missing ?
		       stream__lose(stream, CS_ETM_LOSS_MISSING_DATA, fragment->missing) :
		       0;
}

int feed__deal(struct feed *feed, struct dispatch *dispatch)
{
	struct job *job = feed->first_job;
	int err = 0;

	if (job) {
		err = workers__finish(dispatch->workers, &job->work);
		outlet__collect(&dispatch->pipeline->outlet);
		if (err && err != -ENOMEM)
			dispatch->pipeline->why =
				"its trace could not be read: did the file change?";
		if (job->skipped)
			count_loss(dispatch->pipeline, CS_ETM_LOSS_NO_SYNC, !job->offset,
				   job->skipped);
		for (size_t i = 0; i < job->nr_parts && !err; i++)
			err = deal_part(feed, dispatch, &job->parts.items[i]);
		if (job->last_id != INHERITED_ID)
			feed->id = job->last_id;
		feed->backlog += job->size;
		atomic_fetch_add_explicit(&dispatch->bytes_done, job->size, memory_order_relaxed);
		retire_job(feed, dispatch);
	}
	return err || feed->first_job || feed__can_submit(feed) ? err : end_feed(feed, dispatch);
}

void dispatch__free(struct dispatch *dispatch)
{
	while (dispatch->spare_jobs) {
		struct job *job = dispatch->spare_jobs;

		dispatch->spare_jobs = job->next;
		job__delete(job);
	}
}

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/schedule/merge.h"

/* Besides the one that it works on, jobs that wait for each thread, and for all of them. */
#define JOBS_AHEAD 3
#define MAX_JOBS_AHEAD 12

/*
 * A sink holds its CPUs' bytes roughly in time order. To be sure of the order, a feed reads on until
 * each of its streams has packets; but a CPU may have gone quiet, so only this far.
 */
#define MAX_BACKLOG (8u << 20)

/* A stream that stands still while more than that piles up has a damaged timestamp. */
#define MAX_WAITING_BYTES (MAX_BACKLOG + 2 * JOB_SIZE)

/* A CPU has one fragment open, and perhaps the next. Only damaged records make more overlap. */
#define MAX_OPEN_PER_UNIT 2
#define MAX_OPEN_BESIDES 64

static const struct machine *machine_of(const struct merge *merge)
{
	return merge->dispatch.pipeline->machine;
}

int merge__add(struct merge *merge, const fragment_array *fragments, bool last)
{
	size_t kept = 0;

	for (size_t i = merge->nr_opened; i < merge->plan.nr; i++)
		merge->plan.items[kept++] = merge->plan.items[i];
	merge->plan.nr = kept;
	merge->nr_opened = 0;
	if (array__append(&merge->plan, fragments->items, fragments->nr))
		return -ENOMEM;
	if (!merge->open.nr)
		merge->earliest_end = UINT64_MAX;
	merge->last = last;
	return 0;
}

static void finish_jobs(struct merge *merge, const struct feed *feed)
{
	for (struct job *job = feed->first_job; job; job = job->next)
		workers__finish(merge->dispatch.workers, &job->work);
}

void merge__pause(struct merge *merge)
{
	const struct feed *waiting = merge->first_waiting;

	if (merge->paused)
		return;
	merge->paused = true;
	array_for_each(feed, &merge->open)
		finish_jobs(merge, *feed);
	for (size_t left = merge->nr_waiting; left; left--, waiting = waiting->next)
		finish_jobs(merge, waiting);
	outlet__drain(&merge->dispatch.pipeline->outlet);
}

int merge__list_fragments(const struct merge *merge, fragment_array *fragments)
{
	int err = 0;

	array_for_each(feed, &merge->open)
		err = err ?: array__push(fragments, *(*feed)->fragment);
	for (size_t i = merge->nr_opened; i < merge->plan.nr && !err; i++)
		err = array__push(fragments, merge->plan.items[i]);
	return err;
}

static bool comes_before(const struct stream *a, const struct stream *b)
{
	return a->due != b->due ? a->due < b->due : a->serial < b->serial;
}

static void rise(struct merge *merge, size_t at)
{
	struct stream *stream = merge->ready.items[at];

	for (; at && comes_before(stream, merge->ready.items[(at - 1) / 2]); at = (at - 1) / 2)
		merge->ready.items[at] = merge->ready.items[(at - 1) / 2];
	merge->ready.items[at] = stream;
}

static int push_ready(struct merge *merge, struct stream *stream)
{
	if (array__push(&merge->ready, stream))
		return -ENOMEM;
	rise(merge, merge->ready.nr - 1);
	return 0;
}

/* Puts a ready stream first, until it has caught up. */
static void hurry(struct merge *merge, struct stream *stream)
{
	size_t at = 0;

	while (merge->ready.items[at] != stream)
		at++;
	stream->hurried = true;
	stream->due = 0;
	rise(merge, at);
}

/* Puts @stream in place of the top, and lets it sink. */
static void replace_top(struct merge *merge, struct stream *stream)
{
	struct stream **heap = merge->ready.items;
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < merge->ready.nr; at = child) {
		child += child + 1 < merge->ready.nr && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], stream))
			break;
		heap[at] = heap[child];
	}
	heap[at] = stream;
}

static int add_waiting(struct merge *merge)
{
	struct feed *feed = feed__new(&merge->plan.items[merge->nr_opened + merge->nr_waiting]);

	if (!feed)
		return -ENOMEM;
	if (merge->nr_waiting++)
		merge->last_waiting->next = feed;
	else
		merge->first_waiting = feed;
	merge->last_waiting = feed;
	return 0;
}

/* The open feed with the fewest jobs under way, of those that have more. */
static struct feed *neediest(const struct merge *merge)
{
	struct feed *found = NULL;

	array_for_each(feed, &merge->open)
		if (feed__can_submit(*feed) && (!found || (*feed)->nr_jobs < found->nr_jobs))
			found = *feed;
	return found;
}

/* Keeps the workers supplied with what will be needed soonest. */
static int submit_ahead(struct merge *merge)
{
	struct dispatch *dispatch = &merge->dispatch;
	uint64_t helpers = dispatch->workers->nr_started - 1;
	uint64_t jobs = helpers + min_u64(helpers * JOBS_AHEAD, MAX_JOBS_AHEAD);
	/* Any open feed may be the next to need a job. */
	uint64_t limit = helpers ? (jobs + merge->open.nr) * JOB_SIZE : 0;
	int err = 0;

	while (!err && dispatch->bytes_out < limit) {
		struct feed *feed = neediest(merge);

		if (!feed && merge->nr_waiting && feed__can_submit(merge->last_waiting))
			feed = merge->last_waiting;
		if (feed)
			err = feed__submit(feed, dispatch);
		else if (merge->nr_opened + merge->nr_waiting < merge->plan.nr &&
			 merge->nr_waiting < limit / MIN_JOB_WEIGHT)
			err = add_waiting(merge);
		else
			break;
	}
	return err;
}

static enum cursor_state plan_move(struct stream *stream)
{
	enum cursor_state state;

	while ((state = cursor__plan(&stream->cursor)) == CURSOR_SPENT)
		outlet__recycle(&stream->pipeline->outlet, cursor__drop(&stream->cursor));
	stream->due = stream->hurried ? 0 : stream->cursor.ticks;
	return state;
}

static void close_feed(struct merge *merge, struct feed *feed)
{
	size_t kept = 0;

	merge->earliest_end = UINT64_MAX;
	array_for_each(other, &merge->open) {
		if (*other == feed)
			continue;
		merge->earliest_end = min_u64(merge->earliest_end, (*other)->fragment->time);
		merge->open.items[kept++] = *other;
	}
	merge->open.nr = kept;
	feed__delete(feed, &merge->dispatch);
}

/* Moves the feed's hungry streams on if they can, and counts those that are ready and hungry. */
static int wake_streams(struct merge *merge, struct feed *feed, size_t *ready, size_t *hungry)
{
	*ready = *hungry = 0;
	for (struct stream *stream = feed->streams, *next; stream; stream = next) {
		enum cursor_state state = stream->hungry ? plan_move(stream) : CURSOR_READY;

		next = stream->next;
		if (state == CURSOR_DONE) {
			feed__remove(feed, stream);
			continue;
		}
		if (stream->hungry && state == CURSOR_READY && push_ready(merge, stream))
			return -ENOMEM;
		stream->hungry = state == CURSOR_HUNGRY;
		if (!stream->hungry && !stream->hurried &&
		    stream->waiting_bytes > MAX_WAITING_BYTES)
			hurry(merge, stream);
		++*(stream->hungry ? hungry : ready);
	}
	return 0;
}

/* Deals jobs until the feed's streams can take their place in the order, or it is finished. */
static int refill(struct merge *merge, struct feed *feed)
{
	bool dated = machine_of(merge)->clock.kind != CS_ETM_CLOCK_NONE;

	for (;;) {
		size_t ready, hungry;
		int err = wake_streams(merge, feed, &ready, &hungry);

		if (err)
			return err;
		if (!ready && feed->ended) {
			close_feed(merge, feed);
			return 0;
		}
		if (!hungry)
			feed->backlog = 0;
		if (ready &&
		    (!hungry || !dated || feed->backlog > MAX_BACKLOG || ready > NR_TRACE_IDS))
			return 0;
		if (!feed->first_job && feed__can_submit(feed))
			err = feed__submit(feed, &merge->dispatch);
		if (!err)
			err = submit_ahead(merge) ?: feed__deal(feed, &merge->dispatch);
		if (err)
			return err;
	}
}

static int open_next(struct merge *merge)
{
	struct feed *feed;

	if ((!merge->nr_waiting && add_waiting(merge)) ||
	    array__push(&merge->open, merge->first_waiting))
		return -ENOMEM;
	feed = merge->first_waiting;
	merge->first_waiting = feed->next;
	merge->nr_waiting--;
	merge->nr_opened++;
	merge->earliest_end = min_u64(merge->earliest_end, feed->fragment->time);
	return refill(merge, feed);
}

/* Whether the next fragment could hold trace that comes before the earliest that is ready. */
static bool must_open(const struct merge *merge, uint64_t next_time, uint64_t until)
{
	enum cs_etm_clock clock = machine_of(merge)->clock.kind;
	const struct fragment *next;

	if (merge->nr_opened == merge->plan.nr)
		return false;
	next = &merge->plan.items[merge->nr_opened];
	if (!merge->ready.nr)
		return (clock == CS_ETM_CLOCK_NONE ? next->time : next->begin) <= until;
	if (clock == CS_ETM_CLOCK_NONE ||
	    merge->open.nr >=
		    MAX_OPEN_PER_UNIT * machine_of(merge)->units.all.nr + MAX_OPEN_BESIDES)
		return false;
	/* A damaged timestamp must not open the whole recording. */
	return next->begin < merge->earliest_end &&
	       (clock == CS_ETM_CLOCK_OWN || next->begin <= next_time);
}

static int move(struct merge *merge, struct stream *stream)
{
	uint64_t ticks = stream->cursor.ticks;
	enum cursor_state state;

	stream->waiting_bytes = 0;
	/* Until its date changes, it stays the earliest. */
	do {
		int err = cursor__move(&stream->cursor);

		if (err)
			return err;
		state = plan_move(stream);
	} while (state == CURSOR_READY && stream->cursor.ticks == ticks);
	if (state == CURSOR_READY) {
		if (merge->ready.nr > 1)
			replace_top(merge, stream);
		return 0;
	}
	replace_top(merge, merge->ready.items[--merge->ready.nr]);
	stream->hungry = true;
	stream->hurried = false;
	return refill(merge, stream->feed);
}

int merge__run(struct merge *merge, uint64_t time)
{
	struct pipeline *pipeline = merge->dispatch.pipeline;
	bool timed = machine_of(merge)->timed;
	int err = 0;

	merge->paused = false;
	while (!err) {
		struct stream *stream = merge->ready.nr ? merge->ready.items[0] : NULL;
		uint64_t next_time = 0;

		if (stream)
			next_time = min_u64(
				source__time(&stream->source, timed ? stream->cursor.ticks : 0),
				stream->source.fragment->time);
		if (must_open(merge, next_time, time))
			err = open_next(merge);
		else if (stream && next_time <= time)
			err = move(merge, stream);
		else
			break;
	}
	if (!err && merge->last && !merge->ready.nr && merge->nr_opened == merge->plan.nr)
		err = sampling__finish(&pipeline->sampling, &pipeline->synth) ?:
			      calls__finish(&pipeline->calls);
	return err;
}

void merge__free(struct merge *merge)
{
	array_for_each(feed, &merge->open)
		feed__delete(*feed, &merge->dispatch);
	for (; merge->nr_waiting; merge->nr_waiting--) {
		struct feed *feed = merge->first_waiting;

		merge->first_waiting = feed->next;
		feed__delete(feed, &merge->dispatch);
	}
	dispatch__free(&merge->dispatch);
	array__free(&merge->open);
	array__free(&merge->ready);
	array__free(&merge->plan);
}

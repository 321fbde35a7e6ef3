// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/tracks.h"

#include <inttypes.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/views/axis.h"
#include "cs-etm-tool/views/calls.h"
#include "cs-etm-tool/views/gaps.h"

#define MAX_PENDING (1u << 18)	/* moments of one thread that may wait for a timestamp */
#define FIRST_SPARE_ID 10000000 /* above every real thread ID */
#define MEGABYTE 1000000
#define SIZE_LIMIT (256 * MEGABYTE) /* browsers start to give up about here */
#define SIZE_CHECK_INTERVAL (16 * MEGABYTE)

enum moment_type {
	MOMENT_ENTER,
	MOMENT_LEAVE,
	MOMENT_MARK,
	MOMENT_STOP
};

/* Something that happened after @position instructions, and has no time yet. */
struct moment {
	uint64_t position;
	const phrase *name, *kind, *note;
	enum moment_type type;
};

struct track {
	uint32_t pid;
	int32_t cpu; /* that it first ran on */
	const phrase *ids;
	struct span span;
	ARRAY(struct moment) pending;
	ARRAY(struct event) open; /* slices that have begun, outermost first */
	uint64_t now;		  /* the time of the latest moment */
	bool resumed;		  /* trace has, and nothing has run since */
	bool named;
};

struct tracks {
	struct tracks_job *job;
	struct decoding *decoding;
	struct calls calls;
	struct axis axis;
	struct map named_processes;
	const phrase *kinds[CS_ETM_ARRIVAL_CALLBACK + 1]; /* of slice */
	uint64_t next_size_check;
};

static int name_track(struct tracks *tracks, const struct call_thread *thread)
{
	static const char *const units[] = {
		[CS_ETM_CLOCK_NONE] = " (1 us = 1 instruction)",
		[CS_ETM_CLOCK_OWN] = " (1 us = 1 trace clock tick)",
		[CS_ETM_CLOCK_KERNEL] = "",
	};
	struct cs_etm_session *session = tracks->decoding->session;
	struct track *track = thread->data;
	const char *comm = cs_etm_session__comm_on(session, thread->tid, track->cpu);
	const char *leader = cs_etm_session__comm(session, thread->pid);
	struct map_entry *process = map__insert(&tracks->named_processes, track->pid, 0);
	char name[128];

	if (!process)
		return -ENOMEM;
	comm = *comm ? comm : "[unknown]";
	snprintf(name, sizeof(name), "%.64s%s", *leader ? leader : comm, units[tracks->axis.clock]);
	if (!process->value++)
		event_file__name_track(tracks->job->file, "process_name", track->ids, name);
	event_file__name_track(tracks->job->file, "thread_name", track->ids, comm);
	track->named = true;
	tracks->job->nr_tracks++;
	return 0;
}

static void check_size(struct tracks *tracks)
{
	const struct selection *selection = tracks->job->selection;
	struct cs_etm_session *session = tracks->decoding->session;
	uint64_t done = cs_etm_session__progress(session), size = tracks->job->file->size;
	double expected = (double)size;

	if (done && !selection->last && !selection->times.all.nr)
		expected *= (double)cs_etm_session__totals(session)->aux_bytes / (double)done;
	tracks->next_size_check = size + SIZE_CHECK_INTERVAL;
	if (expected <= SIZE_LIMIT)
		return;
	message("warning: this will be %.0f MB of JSON or more, which may be too big to open.\n"
		"        Narrow it with --min-duration, --time, --tid, --symbol or --last.",
		expected / MEGABYTE);
	tracks->next_size_check = UINT64_MAX;
}

static inline int emit(struct tracks *tracks, const struct call_thread *thread,
		       const struct event *event,
		       void (*write)(struct event_file *file, const struct event *event))
{
	const struct track *track = thread->data;
	struct event_file *file = tracks->job->file;
	int error = track->named ? 0 : name_track(tracks, thread);

	write(file, event);
	if (unlikely(file->size >= tracks->next_size_check))
		check_size(tracks);
	return file->output->error ? ALREADY_REPORTED : error;
}

/*
 * Viewers nest slices by their times alone, and round when they add a start to a duration. So no
 * two ends of slices may share a time, unless it is a whole count of instructions.
 */
static uint64_t advance(const struct tracks *tracks, struct track *track,
			const struct moment *moment)
{
	bool apart = tracks->axis.clock != CS_ETM_CLOCK_NONE &&
		     (moment->type == MOMENT_ENTER || moment->type == MOMENT_LEAVE);

	track->now = max_u64(span__time(&track->span, moment->position), track->now + apart);
	return track->now;
}

static struct event event_of(const struct track *track, const struct moment *moment, uint64_t time)
{
	return (struct event){ moment->name, track->ids, moment->kind, moment->note, time, 0 };
}

static int take_moment(struct tracks *tracks, const struct call_thread *thread,
		       const struct moment *moment)
{
	struct tracks_job *job = tracks->job;
	struct track *track = thread->data;
	uint64_t time = advance(tracks, track, moment);
	struct event *slice;

	if (moment->type == MOMENT_ENTER)
		return array__push(&track->open, event_of(track, moment, time));
	if (moment->type != MOMENT_LEAVE) {
		struct event instant = event_of(track, moment, time);

		return selection__is_showing(job->selection) ?
			       emit(tracks, thread, &instant, event_file__instant) :
			       0;
	}
	slice = &track->open.items[--track->open.nr];
	slice->duration = time - slice->time;
	if (slice->duration < job->min_duration || selection__count(job->selection, 1))
		return 0;
	job->nr_slices++;
	return emit(tracks, thread, slice, event_file__slice);
}

/* Dates what is pending, and starts a span that @stamp ends. */
static int next_span(struct tracks *tracks, const struct call_thread *thread, uint64_t stamp,
		     bool whole)
{
	struct track *track = thread->data;
	int error = 0;

	span__close(&track->span, &tracks->axis, thread->instructions, whole);
	array_for_each(moment, &track->pending)
		error = error ?: take_moment(tracks, thread, moment);
	track->pending.nr = 0;
	span__reopen(&track->span, stamp, track->resumed);
	return error;
}

/* The moment is made in place: copying one that has just been written would stall the CPU. */
static inline int add_moment(struct tracks *tracks, const struct call_thread *thread,
			     enum moment_type type, const phrase *name, const phrase *kind,
			     const phrase *note)
{
	struct track *track = thread->data;
	size_t limit = tracks->axis.clock == CS_ETM_CLOCK_NONE ? 64 : MAX_PENDING;
	int error = 0;

	if (unlikely(track->pending.nr >= limit))
		error = next_span(tracks, thread, track->span.stamp, false);
	return error ?:
		       array__push(&track->pending,
				   (struct moment){ thread->instructions, name, kind, note, type });
}

static int enter(void *context, struct call_thread *thread, const struct level *level)
{
	struct tracks *tracks = context;
	struct event_file *file = tracks->job->file;
	struct function *function = level->function;
	const phrase **kind = &tracks->kinds[level->arrival];

	if (unlikely(!function->data || !*kind)) {
		function->data = event_file__name(file, function->name);
		/* Not as an argument, which speedscope would make part of the name. */
		*kind = event_file__kind(file, true, arrival_note(level->arrival) ?: "call");
		if (!function->data || !*kind)
			return -ENOMEM;
	}
	return add_moment(tracks, thread, MOMENT_ENTER, function->data, *kind, NULL);
}

static int leave(void *context, struct call_thread *thread, const struct level *level)
{
	(void)level;
	return add_moment(context, thread, MOMENT_LEAVE, NULL, NULL, NULL);
}

static int mark(void *context, struct call_thread *thread, const struct cs_etm_sample *sample)
{
	struct tracks *tracks = context;
	struct track *track = thread->data;
	struct event_file *file = tracks->job->file;
	const char *name = "gap", *category = "gap", *note = NULL;
	struct moment moment = { .type = MOMENT_MARK };

	if (sample->type == CS_ETM_SAMPLE_LOSS) {
		/* It explains the stop just before it. */
		if (track->pending.nr && array__last(&track->pending)->type == MOMENT_STOP)
			track->pending.nr--;
		note = cs_etm_session__loss(tracks->decoding->session, sample->loss)->description;
	} else if (is_exception(sample)) {
		name = mark_name(sample);
		category = "exception";
	} else {
		note = mark_name(sample);
		moment.type = MOMENT_STOP;
	}
	moment.name = event_file__name(file, name);
	moment.kind = event_file__kind(file, false, category);
	moment.note = note ? event_file__note(file, note) : NULL;
	if (!moment.name || !moment.kind || (note && !moment.note))
		return -ENOMEM;
	return add_moment(tracks, thread, moment.type, moment.name, moment.kind, moment.note);
}

static int add_track(struct tracks *tracks, struct call_thread *thread, int32_t cpu)
{
	struct track *track = calloc(1, sizeof(*track));

	if (!track)
		return -ENOMEM;
	track->pid = thread->pid > 0 ? thread->pid : FIRST_SPARE_ID;
	track->ids = event_file__track(tracks->job->file, track->pid,
				       thread->tid > 0 ? (uint32_t)thread->tid :
							 FIRST_SPARE_ID + tracks->calls.threads.nr);
	track->cpu = cpu;
	track->resumed = true;
	thread->data = track;
	/* The clock is known only once decoding has begun. */
	if (tracks->calls.threads.nr == 1)
		tracks->job->clock = cs_etm_session__totals(tracks->decoding->session)->clock;
	tracks->axis.clock = tracks->job->clock;
	return track->ids ? 0 : -ENOMEM;
}

static int on_sample(void *context, const struct cs_etm_sample *sample)
{
	struct tracks *tracks = context;
	struct call_thread *thread = calls__thread(&tracks->calls, sample);
	struct track *track;
	uint64_t stamp;
	int error = 0;

	if (!thread || (!thread->data && add_track(tracks, thread, sample->cpu)))
		return -ENOMEM;
	track = thread->data;
	if (sample->type == CS_ETM_SAMPLE_CALL &&
	    (sample->function || sample->depth >= thread->levels.nr)) {
		stamp = axis__stamp(&tracks->axis, sample);
		if (stamp != track->span.stamp)
			error = next_span(tracks, thread, stamp, true);
		track->resumed = false;
	} else if (sample->flags & CS_ETM_FLAG_TRACE_BEGIN) {
		track->resumed = true;
	}
	if (!error)
		error = calls__follow(&tracks->calls, thread, sample);
	if (thread->levels.nr && unlikely(array__last(&thread->levels)->function->sleeps) &&
	    !track->span.sleeps) {
		track->span.sleeps = true;
		track->span.sleep_position = thread->instructions;
	}
	return error;
}

static int begin(void *context, struct cs_etm_session *session)
{
	struct tracks *tracks = context;
	struct debug_paths paths = debug_paths_of(tracks->decoding->options);

	tracks->axis = (struct axis){};
	return functions__new(session, &paths, tracks->job->selection, &tracks->calls.functions);
}

static int end(void *context, int error)
{
	struct tracks *tracks = context;

	array_for_each(thread, &tracks->calls.threads) {
		struct track *track = (*thread)->data;

		if (!track)
			continue;
		error = error ?: next_span(tracks, *thread, 0, true);
		array__free(&track->pending);
		array__free(&track->open);
		free(track);
	}
	calls__clear(&tracks->calls);
	functions__delete(tracks->calls.functions);
	map__free(&tracks->named_processes);
	return error;
}

int write_tracks(struct tracks_job *job, struct decoding *decoding)
{
	static const struct calls_ops ops = { .enter = enter, .leave = leave, .mark = mark };
	struct tracks tracks = {
		.job = job,
		.decoding = decoding,
		.calls = { .ops = &ops, .context = &tracks, .selection = job->selection },
		.next_size_check = SIZE_CHECK_INTERVAL,
	};
	struct view view = {
		calls__session_opts(&tracks.calls), &tracks, begin, on_sample, end, .nested = true
	};

	/* On an axis of instructions, a call is as long as it has instructions. */
	view.opts.shortest_call = min_u64(job->min_duration / AXIS_UNIT, UINT32_MAX);
	return selection__decode(job->selection, decoding, &view);
}

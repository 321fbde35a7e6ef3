// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/history/finder.h"

#include <cs-etm/events.h>

#include "cs-etm-base/number-text.h"
#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/history/places.h"
#include "cs-etm-session/session.h"

#define ID_INDEX_HEADER_SIZE 16

struct id_index_entry {
	uint64_t id, index;
	int64_t cpu, tid;
};

struct sampled_thread {
	ARRAY(struct other_sample) samples;
	size_t nr_settled; /* of @samples: those that have been looked for */
	size_t nr_asked;   /* and those up to the last that was asked about */
	ARRAY(struct place) places;
	size_t nr_spent; /* of @places: those that no sample can want any more */
};

/* Of a fragment's trace. */
struct time_span {
	uint64_t begin, end;
};

typedef ARRAY(struct time_span) span_array;

struct history_finder {
	struct cs_etm_session *session;
	struct map threads;   /* by tid */
	struct map addresses; /* the (tid, ip) of every sample */
	struct map rings;     /* by sample ID: its CPU, and whether it follows tasks */
	struct map switched;  /* by CPU and tid: 1 + whether its trace is paused */
	bool resumes;	      /* some sample resumed the trace */
	uint32_t nr_samples;

	bool prepared;
	span_array by_end;
	span_array by_begin; /* each with the latest end so far */
	size_t nr_decoded;   /* of @by_end */
	uint64_t now;

	struct cs_etm_sample result;
	struct stacks *result_stacks;
	uint64_t bare_callchain[2];
	uint64_t found[CS_ETM_HISTORY_WHOLE + 1];
	char summary[512];
};

static bool on_kernel_clock(const struct history_finder *finder)
{
	return finder->session->machine.clock.kind == CS_ETM_CLOCK_KERNEL;
}

static const struct layouts *layouts_of(const struct history_finder *finder)
{
	return &finder->session->records.layouts;
}

static struct sampled_thread *thread_of(const struct history_finder *finder, int32_t tid)
{
	const struct map_entry *entry = map__find(&finder->threads, (uint32_t)tid, 0);

	return entry ? entry->pointer : NULL;
}

static int take_history(void *context, const struct cs_etm_sample *sample)
{
	struct history_finder *finder = context;
	struct sampled_thread *thread = thread_of(finder, sample->tid);
	struct place place = {
		.ip = sample->ip,
		.time = layouts__timed(layouts_of(finder)) ? sample->time : finder->now,
		.is_fault = !(sample->flags & CS_ETM_FLAG_ASYNC),
	};

	if (!thread || thread->nr_settled == thread->samples.nr ||
	    !(sample->flags & CS_ETM_FLAG_INTERRUPT))
		return 0;
	if (map__find(&finder->addresses, (uint32_t)sample->tid, sample->ip)) {
		place.stacks = stacks__new(sample->branches, sample->nr_branches, sample->callchain,
					   sample->nr_callchain);
		if (!place.stacks)
			return -ENOMEM;
	}
	if (!array__push(&thread->places, place))
		return 0;
	free(place.stacks);
	return -ENOMEM;
}

int history_finder__new(struct cs_etm_session *session, struct cs_etm_session_opts *opts,
			struct history_finder **finder)
{
	if (opts->samples != CS_ETM_SAMPLE_HISTORY || opts->on_sample || opts->encode)
		return 0;
	*finder = calloc(1, sizeof(**finder));
	if (!*finder)
		return -ENOMEM;
	(*finder)->session = session;
	opts->context = *finder;
	opts->on_sample = take_history;
	opts->wants = NULL;
	opts->window = CS_ETM_WINDOW_LAST;
	opts->skip_samples = opts->skip_instructions = 0;
	return 0;
}

static int add_id_index(struct history_finder *finder, const uint8_t *record)
{
	struct id_index_entry id;
	uint64_t left;

	if (perf_record_size(record) < ID_INDEX_HEADER_SIZE)
		return 0;
	left = min_u64(load_le64(record + sizeof(struct perf_event_header)),
		       (perf_record_size(record) - ID_INDEX_HEADER_SIZE) / sizeof(id));
	for (record += ID_INDEX_HEADER_SIZE; left--; record += sizeof(id)) {
		struct map_entry *entry;

		memcpy(&id, record, sizeof(id));
		entry = map__insert(&finder->rings, id.id, 0);
		if (!entry)
			return -ENOMEM;
		entry->value = perf_word(id.cpu, (int32_t)id.tid != -1);
	}
	return 0;
}

/* Each CPU has a trace event to pause, and unless it traces the whole CPU, so has each thread. */
static int follow_pauses(struct history_finder *finder, const struct origin *origin,
			 uint32_t action, bool *paused)
{
	const struct map_entry *ring = map__find(&finder->rings, origin->id, 0);
	uint64_t owner = ring ? ring->value : perf_word(origin->cpu, true);
	struct map_entry *state =
		map__insert(&finder->switched, owner, owner >> 32 ? origin->tid : 0);

	if (!state)
		return -ENOMEM;
	*paused = state->value ? state->value - 1 : layouts_of(finder)->starts_paused;
	if (action & (AUX_ACTION_PAUSE | AUX_ACTION_RESUME))
		state->value = 1 + !!(action & AUX_ACTION_PAUSE);
	finder->resumes |= !!(action & AUX_ACTION_RESUME);
	return 0;
}

static bool counts_faults(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config > PERF_COUNT_SW_TASK_CLOCK;
	return attr->type == PERF_TYPE_BREAKPOINT || attr->type == PERF_TYPE_TRACEPOINT;
}

static int add_sample(struct history_finder *finder, const uint8_t *record)
{
	const struct layouts *layouts = layouts_of(finder);
	const struct perf_event_attr *attr = layouts__attr(layouts, record);
	struct other_sample sample = { .serial = finder->nr_samples++ };
	struct sampled_thread *thread;
	struct map_entry *entry;
	struct origin origin;

	if (!attr || !origin__parse(&origin, attr, record))
		return 0;
	sample.ip = origin.ip;
	/* Without times, fragments are dated by their place among the ordered records. */
	sample.time =
		layouts__timed(layouts) ? origin.time : finder->session->records.nr_ordered + 1;
	sample.event = attr - layouts->attrs.items;
	sample.needs_interrupt = !counts_faults(attr);
	if (follow_pauses(finder, &origin, attr__aux_action(attr), &sample.paused) ||
	    !map__insert(&finder->addresses, (uint32_t)origin.tid, origin.ip))
		return -ENOMEM;
	entry = map__insert(&finder->threads, (uint32_t)origin.tid, 0);
	if (entry && !entry->pointer)
		entry->pointer = calloc(1, sizeof(*thread));
	thread = entry ? entry->pointer : NULL;
	return thread ? array__push(&thread->samples, sample) : -ENOMEM;
}

int history_finder__add_record(struct history_finder *finder, const void *record)
{
	if (!finder || finder->prepared)
		return 0;
	if (load_le32(record) == PERF_RECORD_ID_INDEX)
		return add_id_index(finder, record);
	return load_le32(record) == PERF_RECORD_SAMPLE ? add_sample(finder, record) : 0;
}

static int sample_by_time(const void *left, const void *right)
{
	const struct other_sample *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->serial, b->serial);
}

static int span_by_begin(const void *left, const void *right)
{
	return compare_u64(((const struct time_span *)left)->begin,
			   ((const struct time_span *)right)->begin);
}

static int span_by_end(const void *left, const void *right)
{
	const struct time_span *a = left, *b = right;

	return compare_u64(a->end, b->end) ?: compare_u64(a->begin, b->begin);
}

static int history_finder__prepare(struct history_finder *finder)
{
	int err = session__run_until(finder->session, 0);
	uint64_t latest = 0;

	if (err || finder->prepared)
		return err;
	finder->prepared = true;
	map_for_each(entry, &finder->threads) {
		struct sampled_thread *thread = entry->pointer;

		if (!thread)
			continue;
		array__sort(&thread->samples, sample_by_time);
		/* The trace may also be resumed by an event that gives no samples. */
		array_for_each(sample, &thread->samples)
			sample->paused &= finder->resumes;
	}
	array_for_each(fragment, &finder->session->merge.plan) {
		struct time_span span = { fragment->begin, fragment->time };

		if (array__push(&finder->by_end, span) || array__push(&finder->by_begin, span))
			return -ENOMEM;
	}
	array__sort(&finder->by_end, span_by_end);
	array__sort(&finder->by_begin, span_by_begin);
	array_for_each(span, &finder->by_begin)
		span->end = latest = max_u64(latest, span->end);
	return 0;
}

/* By when all the fragments end that could hold trace from @time. */
static uint64_t history_finder__horizon(const struct history_finder *finder, uint64_t time)
{
	size_t nr = array__count_leading(span, &finder->by_begin, span->begin <= time);

	return nr ? finder->by_begin.items[nr - 1].end : 0;
}

/* The earliest that trace can have run whose fragment ends at @end. */
static uint64_t history_finder__begin(const struct history_finder *finder, uint64_t end)
{
	size_t at = array__count_leading(span, &finder->by_end, span->end < end);

	if (at == finder->by_end.nr || finder->by_end.items[at].end != end)
		return 0;
	return finder->by_end.items[at].begin;
}

static void thread__spend_places(struct sampled_thread *thread, size_t nr)
{
	for (; nr; nr--)
		free(thread->places.items[thread->nr_spent++].stacks);
	if (!thread->nr_spent || 2 * thread->nr_spent < thread->places.nr)
		return;
	thread->places.nr -= thread->nr_spent;
	memmove(thread->places.items, thread->places.items + thread->nr_spent,
		thread->places.nr * sizeof(struct place));
	thread->nr_spent = 0;
}

/* Of the places that a sample has passed, the next sample can want only the latest. */
static void thread__pass_places(struct sampled_thread *thread, uint64_t time)
{
	size_t nr = 0;

	for (size_t i = thread->nr_spent; i < thread->places.nr; i++)
		if (thread->places.items[i].time < time)
			nr = i - thread->nr_spent;
		else
			break;
	thread__spend_places(thread, nr);
}

static int settle_by_time(struct history_finder *finder, struct sampled_thread *thread)
{
	struct other_sample *sample = &thread->samples.items[thread->nr_settled];
	uint64_t until = min_u64(sample->time, UINT64_MAX - STAMP_DELAY) + STAMP_DELAY;
	int err = session__run_until(finder->session, until);

	if (!err && thread->places.nr)
		err = place_by_time(sample, thread->places.items + thread->nr_spent,
				    thread->places.nr - thread->nr_spent);
	thread->nr_settled++;
	thread__pass_places(thread, sample->time);
	return err;
}

/* The thread's first places have the time of their fragment's end. Matches those. */
static int settle_fragment(struct history_finder *finder, struct sampled_thread *thread)
{
	const struct place *places = thread->places.items + thread->nr_spent;
	uint64_t end = places->time, begin = history_finder__begin(finder, end);
	struct other_sample *samples = thread->samples.items;
	size_t nr_places = 0, first;
	int err;

	while (thread->nr_spent + nr_places < thread->places.nr && places[nr_places].time == end)
		nr_places++;
	first = thread->nr_settled;
	for (; thread->nr_settled < thread->samples.nr && samples[thread->nr_settled].time <= end;
	     thread->nr_settled++)
		first += samples[thread->nr_settled].time < begin;
	err = place_by_order(samples + first, thread->nr_settled - first, places, nr_places);
	thread__spend_places(thread, nr_places);
	return err;
}

/* The sample's fragment ends by its horizon, and may have to wait for others that began by then. */
static int settle_by_order(struct history_finder *finder, struct sampled_thread *thread)
{
	size_t index = thread->nr_settled;
	uint64_t horizon = history_finder__horizon(finder, thread->samples.items[index].time);
	uint64_t until = history_finder__horizon(finder, horizon);
	int err = 0;

	while (!err && finder->nr_decoded < finder->by_end.nr &&
	       finder->by_end.items[finder->nr_decoded].end <= until) {
		finder->now = finder->by_end.items[finder->nr_decoded++].end;
		err = session__run_until(finder->session, finder->now);
	}
	while (!err && thread->nr_settled == index && thread->nr_spent < thread->places.nr &&
	       thread->places.items[thread->nr_spent].time <= horizon)
		err = settle_fragment(finder, thread);
	thread->nr_settled += thread->nr_settled == index;
	return err;
}

/* The sample that @origin describes, or NULL. Those before it are given up. */
static struct other_sample *thread__ask(struct sampled_thread *thread, const struct origin *origin,
					bool timed)
{
	for (size_t i = thread->nr_asked; i < thread->samples.nr; i++) {
		struct other_sample *sample = &thread->samples.items[i];

		if (timed && sample->time > origin->time)
			break;
		if (sample->ip == origin->ip && (!timed || sample->time == origin->time)) {
			thread->nr_asked = i + 1;
			return sample;
		}
	}
	return NULL;
}

static int history_finder__find(struct history_finder *finder, const struct origin *origin)
{
	struct sampled_thread *thread = thread_of(finder, origin->tid);
	struct other_sample *sample;
	int err = 0;

	sample = thread ? thread__ask(thread, origin, layouts__timed(layouts_of(finder))) : NULL;
	if (!sample)
		return 0;
	while (!err && thread->nr_settled < thread->nr_asked)
		err = on_kernel_clock(finder) ? settle_by_time(finder, thread) :
						settle_by_order(finder, thread);
	finder->result_stacks = sample->stacks;
	sample->stacks = NULL;
	return err;
}

static enum cs_etm_history history_finder__describe(struct history_finder *finder,
						    const struct origin *origin, uint16_t misc)
{
	const struct stacks *stacks = finder->result_stacks;
	struct cs_etm_sample *result = &finder->result;

	*result = (struct cs_etm_sample){
		.type = CS_ETM_SAMPLE_HISTORY,
		.pid = origin->pid,
		.tid = origin->tid,
		.cpu = origin->cpu,
		.cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK,
		.ip = origin->ip,
		.time = origin->time,
		.period = origin->period,
		.callchain = finder->bare_callchain,
		.nr_callchain = ARRAY_SIZE(finder->bare_callchain),
	};
	finder->bare_callchain[0] = context_mark(result->cpumode);
	finder->bare_callchain[1] = origin->ip;
	if (!stacks)
		return CS_ETM_HISTORY_NONE;
	result->branches = stacks->branches;
	result->nr_branches = stacks->nr_branches;
	if (stacks->nr_callchain) {
		result->callchain = stacks__callchain(stacks);
		result->nr_callchain = stacks->nr_callchain;
	}
	return stacks->partial ? CS_ETM_HISTORY_PART : CS_ETM_HISTORY_WHOLE;
}

int cs_etm_session__history(struct cs_etm_session *session, const void *record,
			    const struct cs_etm_sample **history)
{
	struct history_finder *finder = session->history_finder;
	struct origin origin = { .pid = -1, .tid = -1, .cpu = -1 };
	enum cs_etm_history found;
	int err;

	if (!finder || load_le32(record) != PERF_RECORD_SAMPLE)
		return -EINVAL;
	free(finder->result_stacks);
	finder->result_stacks = NULL;
	err = history_finder__prepare(finder);
	if (!err && layouts__origin(layouts_of(finder), record, &origin))
		err = history_finder__find(finder, &origin);
	if (err)
		return err;
	*history = &finder->result;
	found = history_finder__describe(finder, &origin,
					 ((const struct perf_event_header *)record)->misc);
	finder->found[found]++;
	return found;
}

const char *cs_etm_session__history_summary(struct cs_etm_session *session)
{
	struct history_finder *finder = session->history_finder;
	uint64_t none, part, all;
	char *end;

	if (!finder)
		return "";
	none = finder->found[CS_ETM_HISTORY_NONE];
	part = finder->found[CS_ETM_HISTORY_PART];
	all = none + part + finder->found[CS_ETM_HISTORY_WHOLE];
	if (!all)
		return "cs-etm: L and G add stacks to other events' samples, and the recording has none.\n"
		       "        Record an event beside the trace, as with -e cycles:u.\n";
	end = finder->summary;
	*end = '\0';
	if (none)
		end += sprintf(
			end,
			"cs-etm: %s of the %s samples got no stack: the trace does not show where they were taken.\n",
			with_commas(none).text, with_commas(all).text);
	if (part)
		sprintf(end,
			"cs-etm: %s of the %s samples got part of a stack: several interrupts fit, and no clock tells which.\n",
			with_commas(part).text, with_commas(all).text);
	return finder->summary;
}

void history_finder__delete(struct history_finder *finder)
{
	if (!finder)
		return;
	map_for_each(entry, &finder->threads) {
		struct sampled_thread *thread = entry->pointer;

		if (!thread)
			continue;
		thread__spend_places(thread, thread->places.nr - thread->nr_spent);
		array_for_each(sample, &thread->samples)
			free(sample->stacks);
		array__free(&thread->samples);
		array__free(&thread->places);
		free(thread);
	}
	map__free(&finder->threads);
	map__free(&finder->addresses);
	map__free(&finder->rings);
	map__free(&finder->switched);
	array__free(&finder->by_end);
	array__free(&finder->by_begin);
	free(finder->result_stacks);
	free(finder);
}

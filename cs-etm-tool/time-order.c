// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/time-order.h"

#include "cs-etm-base/perf-format.h"

/* A file without rounds, or with huge ones, is ordered only within a window of this size. */
#define MAX_HELD_BYTES (64 << 20)

struct held_record {
	uint64_t time, serial;
	struct perf_event_header *copy;
};

struct replay {
	struct cs_etm_session *session;
	wants_record_fn *wants;
	cs_etm_record_fn visit;
	void *context;
	ARRAY(struct held_record) held;
	/* In order, but ahead of what the session knows of a live pipe. */
	ARRAY(struct perf_event_header *) waiting;
	uint64_t held_bytes, serial;
	uint64_t latest, latest_of_last_round;
};

static int compare_held(const void *left, const void *right)
{
	const struct held_record *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->serial, b->serial);
}

static int replay__visit(struct replay *replay, const struct cs_etm_record *record)
{
	int result = cs_etm_session__advance(replay->session, record->bytes);

	if (result || !replay->wants(replay->context, record->type))
		return result;
	return replay->visit(replay->context, record);
}

static int replay__catch_up(struct replay *replay)
{
	struct perf_event_header **waiting = replay->waiting.items;
	size_t done = 0;
	int result = 0;

	while (!result && done < replay->waiting.nr &&
	       cs_etm_session__is_due(replay->session, waiting[done])) {
		struct perf_event_header *copy = waiting[done++];

		result = replay__visit(replay, &(struct cs_etm_record){ copy, copy->type,
									copy->size, .aux_fd = -1 });
		free(copy);
	}
	replay->waiting.nr -= done;
	if (done)
		memmove((void *)waiting, (void *)(waiting + done),
			replay->waiting.nr * sizeof(void *));
	return result;
}

static int replay__deliver(struct replay *replay, const struct cs_etm_record *record)
{
	struct perf_event_header *copy;

	if (!replay->waiting.nr && cs_etm_session__is_due(replay->session, record->bytes))
		return replay__visit(replay, record);
	copy = malloc(record->size);
	if (!copy || array__push(&replay->waiting, copy)) {
		free(copy);
		return -ENOMEM;
	}
	memcpy(copy, record->bytes, record->size);
	return 0;
}

/* Delivers the oldest records, while they are no later than @time and over @bytes are held. */
static int replay__release(struct replay *replay, uint64_t time, uint64_t bytes)
{
	struct held_record *held = replay->held.items;
	size_t done = 0;
	int result = 0;

	array__sort(&replay->held, compare_held);
	while (!result && done < replay->held.nr && held[done].time <= time &&
	       replay->held_bytes > bytes) {
		struct perf_event_header *copy = held[done++].copy;
		struct cs_etm_record record = { copy, copy->type, copy->size, .aux_fd = -1 };

		result = replay__deliver(replay, &record);
		replay->held_bytes -= sizeof(*held) + copy->size;
		free(copy);
	}
	replay->held.nr -= done;
	if (done)
		memmove(held, held + done, replay->held.nr * sizeof(*held));
	return result;
}

static int replay__hold(struct replay *replay, const struct cs_etm_record *record, uint64_t time)
{
	struct held_record held = { time, replay->serial++, malloc(record->size) };

	if (!held.copy || array__push(&replay->held, held)) {
		free(held.copy);
		return -ENOMEM;
	}
	memcpy(held.copy, record->bytes, record->size);
	replay->held_bytes += sizeof(held) + record->size;
	if (replay->held_bytes > MAX_HELD_BYTES)
		return replay__release(replay, UINT64_MAX, MAX_HELD_BYTES / 2);
	return 0;
}

/* In a round perf empties every CPU's ring, so nothing older than the round before can follow. */
static int replay__end_round(struct replay *replay)
{
	uint64_t safe = replay->latest_of_last_round;

	replay->latest_of_last_round = replay->latest;
	return replay__release(replay, safe, 0);
}

static int replay__take(void *context, const struct cs_etm_record *record)
{
	struct replay *replay = context;
	uint64_t time;

	if (record->type == PERF_RECORD_FINISHED_ROUND) {
		int error = replay__catch_up(replay) ?: replay__end_round(replay);

		return error ?: replay__deliver(replay, record);
	}
	time = cs_etm_session__record_time(replay->session, record->bytes);
	/* Unwanted ones count too, or the session would run ahead of what is held here. */
	replay->latest = max_u64(replay->latest, time);
	if (replay->wants(replay->context, record->type))
		return time ? replay__hold(replay, record, time) : replay__deliver(replay, record);
	/* Where records have no times, the session tells the time by counting them. */
	return time || record->type == PERF_RECORD_SAMPLE ? 0 : replay__deliver(replay, record);
}

int decoding__replay(struct decoding *decoding, wants_record_fn *wants, cs_etm_record_fn visit,
		     void *context)
{
	struct replay replay = {
		.session = decoding->session,
		.wants = wants,
		.visit = visit,
		.context = context,
	};
	int result = cs_etm_recording__follow(decoding->recording, decoding->session, replay__take,
					      &replay);

	if (!result)
		result = replay__catch_up(&replay) ?: replay__release(&replay, UINT64_MAX, 0);
	array_for_each(held, &replay.held)
		free(held->copy);
	array_for_each(copy, &replay.waiting)
		free(*copy);
	array__free(&replay.held);
	array__free(&replay.waiting);
	return result;
}

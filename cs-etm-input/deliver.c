// SPDX-License-Identifier: GPL-2.0
/* Hands an open recording to a visitor or a session: all at once, or as a pipe brings it. */
#include "cs-etm-base/jitdump.h"
#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/capture/capture.h"
#include "cs-etm-input/images/finder.h"
#include "cs-etm-input/perf-data/spool.h"
#include "cs-etm-input/perf-data/walker.h"

int cs_etm_recording__records(struct cs_etm_recording *recording, cs_etm_record_fn visit,
			      void *context)
{
	int result = 0;

	recording->error[0] = '\0';
	if (!recording->added_records.nr && !recording->capture)
		return walk_data_records(recording, visit, context);
	for (size_t i = 0; !result && i < recording->added_records.nr; i++)
		result = visit(context, &recording->added_records.items[i]);
	return result;
}

static int add_to_session(void *session, const struct cs_etm_record *record)
{
	if (record->type != PERF_RECORD_AUXTRACE)
		return cs_etm_session__add_record(session, record->bytes);
	if (record->aux_bytes)
		return cs_etm_session__add_aux_bytes(session, record->bytes, record->aux_bytes,
						     record->aux_size);
	return cs_etm_session__add_aux(session, record->bytes, record->aux_fd, record->aux_offset,
				       record->aux_size);
}

static int fill_session(struct cs_etm_recording *recording, struct cs_etm_session *session)
{
	int error = 0;

	if (recording->capture)
		return capture__fill_session(recording->capture, session);
	for (size_t i = 0; !error && i < recording->events.nr; i++) {
		const struct cs_etm_event *event = recording->events.items[i];

		error = cs_etm_session__add_event(session, event->attr, event->attr_size,
						  event->ids, event->nr_ids);
	}
	for (size_t i = 0; !error && i < recording->build_ids.nr; i++) {
		const struct recorded_build_id *entry = &recording->build_ids.items[i];

		error = cs_etm_session__add_build_id(session, entry->path, entry->id, entry->size);
	}
	return error ?: cs_etm_recording__records(recording, add_to_session, session);
}

int cs_etm_recording__new_session(struct cs_etm_recording *recording,
				  const struct cs_etm_session_opts *opts,
				  struct cs_etm_session **session)
{
	struct cs_etm_session_opts ours;
	int error = copy_opts(&ours, sizeof(ours), opts);

	*session = NULL;
	recording->error[0] = '\0';
	if (recording->pipe_taken)
		return recording__fail(recording, -ESPIPE, "a live pipe can be decoded only once");
	recording->pipe_taken = recording->records.pipe;
	if (recording->branch_list.bytes && !ours.count)
		recording__warn(
			recording, false,
			"simpleperf kept only counts of branches, which `cs-etm profile` reads; anything else needs the trace itself");
	ours.size = sizeof(ours);
	ours.format = recording->format;
	/* A capture's memory is all there is, at whatever exception level. */
	ours.no_guests |= !!recording->capture;
	if (!ours.open_image && recording->capture) {
		ours.open_image = memory__open_image;
		ours.image_context = &recording->capture->memory;
	} else if (!ours.open_image) {
		ours.open_image = cs_etm_finder__open;
		ours.image_context = recording->finder;
		ours.search = recording->search;
	}
	error = error ?: cs_etm_session__new(&ours, session);
	if (error)
		return recording__explain(recording, error);

	error = fill_session(recording, *session);
	if (error) {
		if (!recording->error[0])
			recording__fail(recording, error, "%s", cs_etm_session__error(*session));
		cs_etm_session__delete(*session);
		*session = NULL;
	}
	return recording__explain(recording, error);
}

struct follower {
	struct cs_etm_recording *recording;
	struct cs_etm_session *session;
	cs_etm_record_fn visit;
	void *context;
	struct byte_range spool; /* fd -1 while trace stays in memory */
};

/* Once a jitdump is mapped the session waits for the pipe's end, so trace then goes to disk. */
static int follower__add(struct follower *follower, const struct cs_etm_record *record)
{
	struct byte_range *spool = &follower->spool;
	uint64_t offset = spool->end;
	int error = 0;

	if (spool->fd < 0 && record_maps_jitdump(record->bytes, record->size))
		error = spool__open(follower->recording, spool);
	if (error || spool->fd < 0 || record->type != PERF_RECORD_AUXTRACE)
		return error ?: add_to_session(follower->session, record);
	return spool__append(follower->recording, spool, record->aux_bytes, record->aux_size) ?:
		       cs_etm_session__add_aux(follower->session, record->bytes, spool->fd, offset,
					       record->aux_size);
}

static int follow_record(void *context, const struct cs_etm_record *record)
{
	struct follower *follower = context;
	int error = follower__add(follower, record);

	if (!error && record->type == PERF_RECORD_FINISHED_ROUND)
		error = cs_etm_session__end_round(follower->session, false);
	if (error || !follower->visit)
		return error;
	return follower->visit(follower->context, record);
}

int cs_etm_recording__follow(struct cs_etm_recording *recording, struct cs_etm_session *session,
			     cs_etm_record_fn visit, void *context)
{
	struct follower follower = { recording, session, visit, context, .spool.fd = -1 };
	bool live = recording->records.pipe;
	/* The header is a round of its own, so that no record is taken to be due too early. */
	int result = live ? cs_etm_session__end_round(session, false) : 0;

	if (!result && visit)
		result = cs_etm_recording__records(recording, visit, context);
	if (result || !live)
		return result;
	result = walk_data_records(recording, follow_record, &follower);
	recording->records.pipe = NULL;
	return result ?: cs_etm_session__end_round(session, true);
}

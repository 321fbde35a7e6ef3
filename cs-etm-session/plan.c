// SPDX-License-Identifier: GPL-2.0
/* When a session decodes what it was given: all at once, or round by round as a pipe brings it. */
#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/patches/patches.h"
#include "cs-etm-session/schedule/clean-up.h"
#include "cs-etm-session/session.h"

/* Fewer bytes than this, of trace or of records, are not worth stopping the workers for. */
#define MIN_BATCH_SIZE (4u << 20)
/* A kernel's patches are settled by the trace so far, so the more of it at once the better. */
#define MIN_KERNEL_BATCH_SIZE (32u << 20)

static int decode_until(struct cs_etm_session *session, uint64_t time)
{
	if (session->stopped || !session->decoding)
		return session->stopped;
	time = min_u64(time, session->backlog.horizon);
	session->stopped = merge__run(&session->merge, time);
	/* The machine may change next, and workers read it to place samples. */
	if (!session->stopped && time == UINT64_MAX)
		session->stopped = outlet__drain(&session->pipeline.outlet);
	if (session->stopped)
		workers__stop(&session->workers);
	session->decoding = time != UINT64_MAX;
	return session->stopped;
}

int session__prepare_to_add(struct cs_etm_session *session)
{
	session->unplanned = true;
	if (!session->in_rounds || session->stopped)
		return decode_until(session, UINT64_MAX);
	merge__pause(&session->merge);
	return 0;
}

static enum cs_etm_clock choose_clock(const struct cs_etm_session *session)
{
	const struct cs_etm_session_opts *opts = &session->pipeline.synth.opts;
	const struct machine *machine = &session->machine;
	bool on_kernel_clock = machine->clock.multiplier && !session->records.layouts.chosen_clock;
	bool stamped = machine->units.all.nr;

	array_for_each(unit, &machine->units.all) {
		stamped &= unit->info.timestamps;
		on_kernel_clock &= unit->info.kernel_clock;
	}
	if (!stamped || opts->ignore_timestamps)
		return CS_ETM_CLOCK_NONE;
	return machine->timed && (on_kernel_clock || opts->timestamps_as_time) ?
		       CS_ETM_CLOCK_KERNEL :
		       CS_ETM_CLOCK_OWN;
}

static int apply_records(struct cs_etm_session *session, uint64_t until)
{
	int err = records__apply(&session->records, until, &session->pipeline.why);

	shares__free(&session->shares);
	session->machine.clock.kind = choose_clock(session);
	session->pipeline.synth.pauses = session->records.layouts.pauses;
	if (session->pipeline.missed_mapping &&
	    session->version != session->machine.spaces.version) {
		for (unsigned int i = 0; i < session->workers.nr; i++)
			worker_tools__forget_code(&session->workers.each[i].tools);
		session->pipeline.missed_mapping = false;
	}
	session->version = session->machine.spaces.version;
	return err;
}

int session__apply_records(struct cs_etm_session *session)
{
	return session->decoding ? 0 : apply_records(session, UINT64_MAX);
}

static int check_decodable(struct cs_etm_session *session)
{
	const struct cs_etm_session_opts *opts = &session->pipeline.synth.opts;

	if (!session->machine.units.all.nr)
		session->pipeline.why =
			"it holds trace, but not the CoreSight metadata to decode it by";
	else if (opts->period_unit == CS_ETM_PERIOD_TICKS &&
		 (opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) &&
		 session->machine.clock.kind == CS_ETM_CLOCK_NONE)
		session->pipeline.why = "a period in ticks needs trace with timestamps";
	else
		return 0;
	return -EBADMSG;
}

struct ring_plans {
	const struct machine *machine;
	bool last;
	fragment_array *slices;
};

static int plan_slice(void *context, struct slice slice)
{
	const struct ring_plans *plans = context;
	const struct rings *rings = &plans->machine->rings;
	bool raw = plans->machine->units.all.items[0].info.protocol == CS_ETM_PROTOCOL_ETE;
	int err = 0;

	slice_for_each(i, slice, rings->all.nr)
		err = err   ?:
			      ring__plan(rings->all.items[i], plans->last, raw,
					 &plans->slices[slice.index]);
	return err;
}

/* Adds the new fragments to the backlog. That takes a read for each that a TRBE has padded. */
static int plan_rings(struct cs_etm_session *session, bool last)
{
	unsigned int nr = session->workers.nr_started;
	struct ring_plans plans = { &session->machine, last, calloc(nr, sizeof(fragment_array)) };
	int err;

	if (!plans.slices)
		return -ENOMEM;
	array_for_each(ring, &session->machine.rings.all)
		ring__sort(*ring);
	err = workers__share(&session->workers, nr, plan_slice, &plans);
	for (fragment_array *slice = plans.slices; slice < plans.slices + nr; slice++)
		err = array__absorb(&session->backlog.held, slice) ?: err;
	free(plans.slices);
	return err;
}

/* Hands the merge the fragments up to @horizon. */
static int extend_plan(struct cs_etm_session *session, uint64_t horizon, bool last)
{
	fragment_array due = {};
	int err;

	if (!session->pipeline.totals.aux_bytes && (!last || !session->machine.units.all.nr))
		return 0;
	workers__expect(&session->workers, session->pipeline.totals.aux_bytes / JOB_SIZE);
	err = check_decodable(session) ?: plan_rings(session, last);
	err = err ?: backlog__take(&session->backlog, &session->machine, horizon, &due);
	err = err ?: merge__add(&session->merge, &due, last);
	if (!err)
		err = patches__survey(&session->machine, &due, session->workers.nr);
	array__free(&due);
	session->decoding = !err;
	session->stopped = err;
	return err;
}

static int plan(struct cs_etm_session *session, bool last)
{
	int err;

	if (session->in_rounds || (!session->unplanned && !(last && session->waiting)))
		return 0;
	err = decode_until(session, UINT64_MAX) ?: session__apply_records(session);
	session->unplanned = false;
	session->waiting = !last;
	return err ?: extend_plan(session, UINT64_MAX, last);
}

/* Frees the trace that is decoded. The workers must be idle. */
static int release(struct cs_etm_session *session)
{
	fragment_array in_use = {};
	int err = merge__list_fragments(&session->merge, &in_use);

	if (!err)
		backlog__release(&session->backlog, &session->records, &in_use);
	array__free(&in_use);
	return err;
}

static int plan_round(struct cs_etm_session *session, uint64_t known, bool last)
{
	int err = decode_until(session, UINT64_MAX);

	if (err)
		return err;
	merge__pause(&session->merge);
	err = release(session) ?: apply_records(session, known);
	if (err)
		return err;
	if (!last && session__needs_order(session))
		known = backlog__find_horizon(&session->records, known);
	session->due = max_u64(session->due, known);
	session->planned_bytes = session->pipeline.totals.aux_bytes + session->records.nr_bytes;
	session->unplanned = session->waiting = false;
	return extend_plan(session, session->due, last);
}

int cs_etm_session__end_round(struct cs_etm_session *session, bool last)
{
	uint64_t known = records__end_round(&session->records);
	uint64_t bytes = session->pipeline.totals.aux_bytes + session->records.nr_bytes;
	uint64_t least =
		records__exclude_kernel(&session->records) ? MIN_BATCH_SIZE : MIN_KERNEL_BATCH_SIZE;

	session->in_rounds = !last;
	if (!last && (session->machine.jits.unfinished || bytes - session->planned_bytes < least))
		return session->stopped;
	return plan_round(session, last ? UINT64_MAX : known, last);
}

uint64_t cs_etm_session__record_time(const struct cs_etm_session *session, const void *record)
{
	struct origin origin;

	if (!layouts__timed(&session->records.layouts) ||
	    load_le32(record) >= PERF_RECORD_HEADER_ATTR ||
	    !layouts__origin(&session->records.layouts, record, &origin))
		return 0;
	return origin.time == UINT64_MAX ? 0 : origin.time;
}

/* On the clock that dates the fragments; 0 if its place does not matter. */
static uint64_t place_of(const struct cs_etm_session *session, const void *record)
{
	if (layouts__timed(&session->records.layouts))
		return cs_etm_session__record_time(session, record);
	return session->advanced + record_type__is_ordered(load_le32(record));
}

bool cs_etm_session__is_due(const struct cs_etm_session *session, const void *record)
{
	return !session->in_rounds || place_of(session, record) <= session->due;
}

int session__run_until(struct cs_etm_session *session, uint64_t time)
{
	return plan(session, true) ?: time ? decode_until(session, time) : session->stopped;
}

int cs_etm_session__advance(struct cs_etm_session *session, const void *record)
{
	uint64_t time = place_of(session, record);

	if (!layouts__timed(&session->records.layouts))
		session->advanced = time;
	session->now = time ?: session->now;
	return session__run_until(session, time);
}

int cs_etm_session__flush(struct cs_etm_session *session, bool last)
{
	struct pipeline *pipeline = &session->pipeline;
	int err = last && session->in_rounds ? cs_etm_session__end_round(session, true) : 0;

	if (!err)
		err = plan(session, last) ?: decode_until(session, UINT64_MAX);
	if (!err)
		err = outlet__drain(&pipeline->outlet);
	if (!last)
		return err;
	if (!err && pipeline->synth.opts.count)
		err = session__merge_counts(session);
	if (!err)
		err = dispatch__clean_up(&session->merge.dispatch);
	workers__stop(&session->workers);
	if (err)
		return err;
	return gap_sites__blame_binaries(&session->machine.gap_sites, &pipeline->totals,
					 &pipeline->losses[CS_ETM_LOSS_BAD_PACKET],
					 &pipeline->losses[CS_ETM_LOSS_WRONG_BUILD_ID]);
}

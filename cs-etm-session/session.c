// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/session.h"

#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/history/finder.h"

#define AUXTRACE_RECORD_SIZE 48

const char *cs_etm_version(void)
{
	return CS_ETM_VERSION;
}

static bool valid(const struct cs_etm_session_opts *opts)
{
	if ((opts->count_calls || (opts->samples & CS_ETM_SAMPLE_CALL)) && !opts->list_functions)
		return false;
	return !opts->reserved && opts->branch_depth <= CS_ETM_MAX_BRANCHES &&
	       opts->callchain_depth <= CS_ETM_MAX_CALLCHAIN && opts->jobs <= CS_ETM_MAX_JOBS &&
	       opts->period_unit <= CS_ETM_PERIOD_TICKS && opts->window <= CS_ETM_WINDOW_BRS &&
	       opts->engine <= CS_ETM_ENGINE_OPENCSD && opts->format <= CS_ETM_FORMAT_RAW;
}

static int init(struct cs_etm_session *session, const struct cs_etm_session_opts *opts)
{
	struct machine *machine = &session->machine;
	struct plant *plant = &session->plant;
	struct workbench bench = { .machine = machine,
				   .opts = &plant->synth.opts,
				   .finder.locate = workbench__locate_functions };

	synth__init(&plant->synth, opts);
	machine->binaries.open_image = opts->open_image;
	machine->binaries.context = opts->image_context;
	machine->shares = &session->shares;
	machine->tasks.spaces = &machine->spaces;
	machine->no_guests = opts->no_guests;
	machine->clock.forced = opts->timestamps_as_time;
	session->records.machine = session->plant.machine = machine;
	session->merge.dispatch.plant = &session->plant;
	session->merge.dispatch.workers = &session->workers;
	if (spaces__init(&machine->spaces) || workers__init(&session->workers, opts->jobs, &bench))
		return -ENOMEM;
	session->plant.bench = &session->workers.each->bench;
	plant->calls.synth = &plant->synth;
	if (!plant->synth.opts.list_functions)
		return 0;
	plant->calls.finder = &plant->bench->finder;
	machine->binaries.list_functions = opts->list_functions;
	machine->binaries.functions_context = opts->functions_context;
	machine->binaries.unmapped = function_list__new(NULL);
	return machine->binaries.unmapped ? 0 : -ENOMEM;
}

int cs_etm_session__new(const struct cs_etm_session_opts *opts, struct cs_etm_session **session)
{
	struct cs_etm_session_opts ours;
	int err = copy_opts(&ours, sizeof(ours), opts);

	*session = NULL;
	if (err || !valid(&ours))
		return err ?: -EINVAL;
	*session = calloc(1, sizeof(**session));
	if (!*session)
		return -ENOMEM;
	err = history_finder__new(*session, &ours, &(*session)->history_finder) ?:
		      init(*session, &ours);
	if (err) {
		cs_etm_session__delete(*session);
		*session = NULL;
	}
	return err;
}

static void machine__free(struct machine *machine)
{
	shares__free(machine->shares);
	gap_sites__free(&machine->gap_sites);
	rings__free(&machine->rings);
	tasks__free(&machine->tasks);
	jits__free(&machine->jits);
	spaces__free(&machine->spaces);
	binaries__free(&machine->binaries);
	units__free(&machine->units);
}

void cs_etm_session__delete(struct cs_etm_session *session)
{
	if (!session)
		return;
	workers__stop(&session->workers);
	merge__free(&session->merge);
	plant__free_batches(&session->plant);
	calls__free(&session->plant.calls);
	workers__free(&session->workers);
	history_finder__delete(session->history_finder);
	records__free(&session->records);
	machine__free(&session->machine);
	free(session);
}

const char *cs_etm_session__error(const struct cs_etm_session *session)
{
	return session->plant.why ?: "";
}

static int run(struct cs_etm_session *session, uint64_t time)
{
	if (session->stopped || !session->decoding)
		return session->stopped;
	session->stopped = merge__run(&session->merge, time);
	if (session->stopped)
		workers__stop(&session->workers);
	session->decoding = time != UINT64_MAX;
	return session->stopped;
}

int session__prepare_to_add(struct cs_etm_session *session)
{
	session->unplanned = true;
	return run(session, UINT64_MAX);
}

int cs_etm_session__add_event(struct cs_etm_session *session, const void *attr, size_t attr_size,
			      const uint64_t *ids, size_t nr_ids)
{
	return records__add_event(&session->records, attr, attr_size, ids, nr_ids);
}

int cs_etm_session__add_build_id(struct cs_etm_session *session, const char *path,
				 const uint8_t *id, size_t id_size)
{
	return binaries__add_build_id(&session->machine.binaries, path, id, id_size);
}

int cs_etm_session__add_record(struct cs_etm_session *session, const void *record)
{
	return session__prepare_to_add(session)					   ?:
		       history_finder__add_record(session->history_finder, record) ?:
		       records__add(&session->records, record, &session->plant.why);
}

int cs_etm_session__add_aux(struct cs_etm_session *session, const void *record, int fd,
			    uint64_t offset, uint64_t size)
{
	const uint8_t *bytes = record;
	struct buffer buffer = { .size = size, .file_offset = offset, .fd = fd };

	if (load_le16(bytes + offsetof(struct perf_event_header, size)) < AUXTRACE_RECORD_SIZE) {
		session->records.nr_bad++;
		return 0;
	}
	buffer.offset = load_le64(bytes + 16);
	session->plant.totals.aux_bytes += size;
	return session__prepare_to_add(session) ?:
		       rings__add_buffer(&session->machine.rings, (int32_t)load_le32(bytes + 40),
					 (int32_t)load_le32(bytes + 36), &buffer);
}

static enum cs_etm_clock choose_clock(const struct cs_etm_session *session)
{
	const struct cs_etm_session_opts *opts = &session->plant.synth.opts;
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

int session__apply_records(struct cs_etm_session *session)
{
	int err;

	if (session->decoding)
		return 0;
	shares__free(&session->shares);
	err = records__apply(&session->records, &session->plant.why);
	session->machine.clock.kind = choose_clock(session);
	session->plant.synth.pauses = session->records.layouts.pauses;
	if (session->plant.missed_mapping && session->version != session->machine.spaces.version) {
		for (unsigned int i = 0; i < session->workers.nr; i++)
			workbench__forget_code(&session->workers.each[i].bench);
		session->plant.missed_mapping = false;
	}
	session->version = session->machine.spaces.version;
	return err;
}

static int check_decodable(struct cs_etm_session *session)
{
	const struct cs_etm_session_opts *opts = &session->plant.synth.opts;

	if (!session->machine.units.all.nr)
		session->plant.why =
			"it holds trace, but not the CoreSight metadata to decode it by";
	else if (opts->period_unit == CS_ETM_PERIOD_TICKS &&
		 (opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) &&
		 session->machine.clock.kind == CS_ETM_CLOCK_NONE)
		session->plant.why = "a period in ticks needs trace with timestamps";
	else
		return 0;
	return -EBADMSG;
}

static int plan(struct cs_etm_session *session, bool last)
{
	int err;

	if (!session->unplanned && !(last && session->waiting))
		return 0;
	err = run(session, UINT64_MAX) ?: session__apply_records(session);
	session->unplanned = false;
	session->waiting = !last;
	if (err || (!session->plant.totals.aux_bytes && (!last || !session->machine.units.all.nr)))
		return err;
	err = check_decodable(session) ?: merge__plan(&session->merge, last);
	session->decoding = !err;
	session->stopped = err;
	return err;
}

int session__run_until(struct cs_etm_session *session, uint64_t time)
{
	return plan(session, true) ?: time ? run(session, time) : session->stopped;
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

int cs_etm_session__advance(struct cs_etm_session *session, const void *record)
{
	uint64_t time = cs_etm_session__record_time(session, record);

	if (!layouts__timed(&session->records.layouts)) {
		session->advanced += record_type__is_ordered(load_le32(record));
		time = session->advanced;
	}
	session->now = time ?: session->now;
	return session__run_until(session, time);
}

int cs_etm_session__flush(struct cs_etm_session *session, bool last)
{
	int err = plan(session, last) ?: run(session, UINT64_MAX);

	if (!last)
		return err;
	workers__stop(&session->workers);
	return err   ?:
		       gap_sites__blame_binaries(
			       &session->machine.gap_sites, session->plant.totals.trace_bytes,
			       &session->plant.losses[CS_ETM_LOSS_BAD_PACKET],
			       &session->plant.losses[CS_ETM_LOSS_WRONG_BUILD_ID]);
}

uint32_t cs_etm_session__space(struct cs_etm_session *session, int32_t pid, int32_t tid)
{
	const struct machine *machine = &session->machine;
	const struct history *process = tasks__process(&machine->tasks, pid);
	const struct task *task = tasks__find(&machine->tasks, tid);

	if (!process && task)
		process = task__life(task, session->now)->process;
	return spaces__view(&machine->spaces, process, session->now, session->now);
}

const struct cs_etm_binary *cs_etm_session__locate(struct cs_etm_session *session, uint32_t space,
						   uint64_t address, uint64_t *offset)
{
	const struct mapping *mapping =
		spaces__find(&session->machine.spaces, space, address, NULL);

	*offset = mapping ? address - mapping->start + mapping->offset : address;
	return mapping ? &mapping->binary->info : NULL;
}

size_t cs_etm_session__read_code(struct cs_etm_session *session, uint32_t space, uint64_t address,
				 void *buffer, size_t size)
{
	return machine__read_code(&session->machine, space, address, buffer, size);
}

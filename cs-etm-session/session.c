// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-session/session.h"

#include "cs-etm-base/perf-format.h"
#include "cs-etm-session/history/finder.h"
#include "cs-etm-session/patches/patches.h"
#include "cs-etm-session/schedule/stream-ops.h"

#define AUXTRACE_RECORD_SIZE 48

const char *cs_etm_version(void)
{
	return CS_ETM_VERSION;
}

static bool valid(const struct cs_etm_session_opts *opts)
{
	if ((opts->count_calls || (opts->samples & CS_ETM_SAMPLE_CALL)) && !opts->list_functions)
		return false;
	if (opts->encode && !opts->write)
		return false;
	return !opts->reserved && opts->branch_depth <= CS_ETM_MAX_BRANCHES &&
	       opts->callchain_depth <= CS_ETM_MAX_CALLCHAIN && opts->jobs <= CS_ETM_MAX_JOBS &&
	       opts->period_unit <= CS_ETM_PERIOD_TICKS && opts->window <= CS_ETM_WINDOW_BRS &&
	       opts->engine <= CS_ETM_ENGINE_OPENCSD && opts->format <= CS_ETM_FORMAT_RAW;
}

static int init(struct cs_etm_session *session, const struct cs_etm_session_opts *opts)
{
	struct machine *machine = &session->machine;
	struct pipeline *pipeline = &session->pipeline;
	struct worker_tools tools = { .machine = machine,
				      .opts = &pipeline->synth.opts,
				      .finder.locate = worker_tools__locate_functions };

	synth__init(&pipeline->synth, opts, &pipeline_synth_ops);
	pipeline->outlet = (struct outlet){ .opts = &pipeline->synth.opts,
					    .workers = &session->workers,
					    .spare_batches = &pipeline->spare_batches };
	tools.folds_gaps = synth__takes_folded_gaps(&pipeline->synth);
	machine->binaries.open_image = opts->open_image;
	machine->binaries.context = opts->image_context;
	machine->shares = &session->shares;
	machine->tasks.spaces = &machine->spaces;
	machine->no_guests = opts->no_guests;
	machine->clock.forced = opts->timestamps_as_time;
	session->records.machine = session->pipeline.machine = machine;
	session->merge.dispatch.pipeline = &session->pipeline;
	session->merge.dispatch.workers = &session->workers;
	if (spaces__init(&machine->spaces) || workers__init(&session->workers, opts->jobs, &tools))
		return -ENOMEM;
	session->pipeline.tools = &session->workers.each->tools;
	pipeline->calls.synth = &pipeline->synth;
	if (!pipeline->synth.opts.list_functions)
		return 0;
	pipeline->calls.finder = &pipeline->tools->finder;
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
	patches__delete(machine->patches);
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
	outlet__free(&session->pipeline.outlet);
	merge__free(&session->merge);
	outlet__recycle(&session->pipeline.outlet, sampling__exit(&session->pipeline.sampling));
	spare_batches__free(&session->pipeline.spare_batches);
	calls__free(&session->pipeline.calls);
	tally__free(&session->pipeline.tally);
	tally__free(&session->counts);
	workers__free(&session->workers);
	history_finder__delete(session->history_finder);
	array__free(&session->backlog.held);
	records__free(&session->records);
	machine__free(&session->machine);
	free(session);
}

const char *cs_etm_session__error(const struct cs_etm_session *session)
{
	return session->pipeline.why ?: "";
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
	int err = session__prepare_to_add(session);

	if (err)
		return err;
	return history_finder__add_record(session->history_finder, record) ?:
		       records__add(&session->records, record, &session->pipeline.why);
}

static int add_buffer(struct cs_etm_session *session, const uint8_t *record, struct buffer buffer)
{
	if (load_le16(record + offsetof(struct perf_event_header, size)) < AUXTRACE_RECORD_SIZE) {
		session->records.nr_bad++;
		return 0;
	}
	buffer.offset = load_le64(record + 16);
	session->pipeline.totals.aux_bytes += buffer.size;
	return session__prepare_to_add(session) ?:
		       rings__add_buffer(&session->machine.rings, (int32_t)load_le32(record + 40),
					 (int32_t)load_le32(record + 36), &buffer);
}

int cs_etm_session__add_aux(struct cs_etm_session *session, const void *record, int fd,
			    uint64_t offset, uint64_t size)
{
	return add_buffer(session, record,
			  (struct buffer){ .size = size, .file_offset = offset, .fd = fd });
}

int cs_etm_session__add_aux_bytes(struct cs_etm_session *session, const void *record,
				  const void *bytes, size_t size)
{
	return add_buffer(session, record,
			  (struct buffer){ .size = size,
					   .bytes = bytes,
					   .file_offset = session->pipeline.totals.aux_bytes,
					   .is_copy = true });
}

int cs_etm_session__write(struct cs_etm_session *session, const void *records, size_t size)
{
	if (!session->pipeline.synth.opts.write || size % sizeof(uint64_t))
		return -EINVAL;
	return session->stopped ?: outlet__add_records(&session->pipeline.outlet, records, size);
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

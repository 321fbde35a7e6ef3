// SPDX-License-Identifier: GPL-2.0
/* What a session tells of itself. */
#include "cs-etm-session/patches/patches.h"
#include "cs-etm-session/remedy.h"
#include "cs-etm-session/session.h"

#define FEW_SAMPLES 20
#define PLENTY_OF_SAMPLES 1000

/* A power of ten, in the unit of the period that was asked for. */
static uint64_t shorter_period(const struct synth *synth, const struct cs_etm_totals *totals)
{
	const struct cs_etm_session_opts *opts = &synth->opts;
	uint64_t all = totals->instructions, period = 1;

	if (!(opts->samples & CS_ETM_SAMPLE_INSTRUCTIONS) || !totals->instructions ||
	    synth->instruction_samples >= FEW_SAMPLES)
		return 0;
	if (opts->window == CS_ETM_WINDOW_BRS)
		all = totals->taken_branches;
	else if (opts->period_unit == CS_ETM_PERIOD_TICKS)
		all = synth->traced_ticks;
	while (all / period / 10 >= PLENTY_OF_SAMPLES)
		period *= 10;
	return period < opts->period ? period : 0;
}

const struct cs_etm_totals *cs_etm_session__totals(struct cs_etm_session *session)
{
	struct cs_etm_totals *totals = &session->pipeline.totals;
	const struct machine *machine = &session->machine;

	totals->taken_branches = session->pipeline.synth.taken_branches;
	totals->samples = session->pipeline.synth.delivered;
	totals->job_time = session->workers.time;
	totals->lost_records = session->records.nr_lost;
	totals->bad_records = session->records.nr_bad;
	totals->assumed_patches = patches__nr_assumed(machine->patches);
	totals->clock = machine->clock.kind;
	totals->snapshot = machine->units.snapshot;
	totals->per_thread = machine->rings.all.nr && machine->rings.all.items[0]->cpu == -1;
	totals->shorter_period = shorter_period(&session->pipeline.synth, totals);
	return totals;
}

uint32_t session__circumstances(const struct cs_etm_session *session)
{
	static const uint32_t formats[] = { [CS_ETM_FORMAT_SIMPLEPERF] = BY_SIMPLEPERF,
					    [CS_ETM_FORMAT_SNAPSHOT] = BY_SNAPSHOT,
					    [CS_ETM_FORMAT_RAW] = BY_RAW_BUFFER };
	const struct cs_etm_session_opts *opts = &session->pipeline.synth.opts;
	const struct units *units = &session->machine.units;
	uint32_t bits = formats[opts->format];

	bits |= opts->search & CS_ETM_SEARCH_SYMFS ? WITH_SYMFS : 0;
	bits |= opts->search & CS_ETM_SEARCH_VMLINUX ? WITH_VMLINUX : 0;
	bits |= opts->search & CS_ETM_SEARCH_KCORE ? WITH_KCORE : 0;
	bits |= units->switches != SWITCHES_NONE ? WITH_SWITCHES : 0;
	bits |= session->machine.jits.all.nr ? WITH_JITDUMP : 0;
	bits |= session->records.nr_lost ? WITH_DROPPED_RECORDS : 0;
	array_for_each(unit, &units->all) {
		bits |= unit->info.timestamps ? WITH_TIMESTAMPS : 0;
		bits |= unit->info.kernel_clock ? WITH_KERNEL_CLOCK : 0;
		bits |= unit->info.cycle_counts ? WITH_CYCLE_COUNTS : 0;
		bits |= unit->info.return_stack ? WITH_RETURN_STACK : 0;
		bits |= unit->info.thread_ids ? WITH_THREAD_IDS : 0;
	}
	return bits;
}

const struct cs_etm_gap_site *cs_etm_session__gap_site(struct cs_etm_session *session, size_t index)
{
	return gap_sites__at(&session->machine.gap_sites, index);
}

const struct cs_etm_gap_site *session__worst_site(struct cs_etm_session *session,
						  enum cs_etm_loss_cause cause)
{
	const struct cs_etm_gap_site *site;
	size_t index = 0;

	do
		site = cs_etm_session__gap_site(session, index++);
	while (site && site->cause != cause);
	return site;
}

/* For the place where most was lost. */
static const char *remedy_for_loss(struct cs_etm_session *session, enum cs_etm_loss_cause cause)
{
	const struct cs_etm_gap_site *site = session__worst_site(session, cause);
	uint32_t circumstances = session__circumstances(session);

	if (site && site->binary)
		circumstances |= binary__circumstances(site->binary);
	else if (site && site->kernel)
		circumstances |= IN_KERNEL;
	/* Damage contradicts the code too, but that is not all that it does. */
	if (cause == CS_ETM_LOSS_BAD_PACKET &&
	    session->machine.gap_sites.nr_malformed * 4 > session->pipeline.losses[cause].gaps)
		circumstances = session__circumstances(session);
	return remedy(cause, circumstances);
}

const struct cs_etm_doubt *cs_etm_session__doubt(struct cs_etm_session *session, size_t index)
{
	const struct machine *machine = &session->machine;
	uint64_t decoded = session->pipeline.totals.doubtful_instructions - machine->withdrawn;
	uint32_t circumstances = session__circumstances(session);
	struct cs_etm_doubt *next = session->doubts;

	if (machine->withdrawn)
		*next++ = (struct cs_etm_doubt){ "contradicted",
						 "what followed them did not fit the code",
						 remedy_for_loss(session, CS_ETM_LOSS_BAD_PACKET),
						 machine->withdrawn, true };
	if (decoded && machine->changed_code)
		*next++ = (struct cs_etm_doubt){
			"changed_code", "the code changed in mid-buffer, and no clock tells when",
			remedy(TROUBLE_CHANGED_CODE, circumstances), decoded, false
		};
	if (session->pipeline.totals.guessed_threads)
		*next++ = (struct cs_etm_doubt){
			"guessed_threads",
			"with no IDs in the trace, samples may name the wrong thread and its callers",
			remedy(TROUBLE_GUESSED_THREADS, circumstances),
			machine->changed_code ? 0 : decoded, false
		};
	if (session->backlog.nr_late && session__needs_order(session))
		*next++ = (struct cs_etm_doubt){
			"late_trace", "some samples are out of order: their buffer came too late",
			remedy(TROUBLE_LATE_TRACE, circumstances), 0, false
		};
	return index < (size_t)(next - session->doubts) ? &session->doubts[index] : NULL;
}

const struct cs_etm_loss *cs_etm_session__loss(struct cs_etm_session *session, size_t index)
{
	struct cs_etm_loss *loss;

	if (index >= NR_LOSS_CAUSES)
		return NULL;
	loss = &session->pipeline.losses[index];
	loss->cause = index;
	loss__describe(loss);
	loss->remedy = remedy_for_loss(session, index);
	return loss;
}

const struct cs_etm_unit *cs_etm_session__unit(struct cs_etm_session *session, size_t index)
{
	const struct units *units = &session->machine.units;

	return index < units->all.nr ? &units->all.items[index].info : NULL;
}

const struct cs_etm_thread *cs_etm_session__thread(struct cs_etm_session *session, size_t index)
{
	const struct tasks *tasks = &session->machine.tasks;
	const struct units *units = &session->machine.units;
	struct task *task = index < tasks->all.nr ? tasks->all.items[index] : NULL;
	struct unit *unit;

	if (task) {
		task->info.instructions = task->synth.instructions;
		if (task->info.tid < 0)
			array_for_each(each, &units->all)
				task->info.instructions += each->synth.unknown.instructions;
		return &task->info;
	}
	if (index - tasks->all.nr >= units->all.nr ||
	    !(tasks__find(tasks, 0) || map__find(&tasks->strangers, 0, 0)))
		return NULL;
	unit = &units->all.items[index - tasks->all.nr];
	unit->idle.instructions = unit->synth.idle.instructions;
	return &unit->idle;
}

const struct cs_etm_binary *cs_etm_session__binary(struct cs_etm_session *session, size_t index)
{
	const struct binaries *binaries = &session->machine.binaries;

	return index < binaries->all.nr ? &binaries->all.items[index]->info : NULL;
}

const char *cs_etm_session__comm(struct cs_etm_session *session, int32_t tid)
{
	const struct task *task = tasks__find(&session->machine.tasks, tid);

	if (!tid)
		return "swapper";
	return task ? task->comm : "";
}

const char *cs_etm_session__comm_on(struct cs_etm_session *session, int32_t tid, int32_t cpu)
{
	const struct unit *unit = tid ? NULL : units__of_cpu(&session->machine.units, cpu);

	return unit ? unit->idle.comm : cs_etm_session__comm(session, tid);
}

uint64_t cs_etm_session__progress(const struct cs_etm_session *session)
{
	return atomic_load_explicit(&session->merge.dispatch.bytes_done, memory_order_relaxed);
}

const struct cs_etm_call_node *cs_etm_session__call_node(struct cs_etm_session *session,
							 size_t index)
{
	const struct call_tree *tree = &session->pipeline.calls.tree;

	return index < tree->nodes.nr ? &tree->nodes.items[index].info : NULL;
}

static int visit_counts(struct cs_etm_session *session, const count_array *entries,
			enum cs_etm_count_type type, cs_etm_count_fn visit, void *context)
{
	int err = 0;

	for (size_t i = 0; i < entries->nr && !err; i++) {
		struct cs_etm_count count =
			located_count(&entries->items[i], type, &session->machine.binaries);

		/* What was decoded before the trace showed it to be another build. */
		if (count.count && (!count.from_binary ||
				    count.from_binary->state != CS_ETM_BINARY_WRONG_BUILD_ID))
			err = visit(context, &count);
	}
	return err;
}

int cs_etm_session__counts(struct cs_etm_session *session, cs_etm_count_fn visit, void *context)
{
	const struct tally *counts = &session->counts;
	int err = session->pipeline.synth.opts.count && !session->decoding ? session->stopped :
									     -EINVAL;

	if (!err)
		err = session__merge_counts(session);
	if (err)
		return err;
	return visit_counts(session, &counts->runs, CS_ETM_COUNT_RUN, visit, context) ?:
		       visit_counts(session, &counts->branches, CS_ETM_COUNT_BRANCH, visit,
				    context);
}

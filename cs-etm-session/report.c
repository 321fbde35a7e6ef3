// SPDX-License-Identifier: GPL-2.0
/* What a session tells of itself. */
#include "cs-etm-session/loss-text.h"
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
	struct cs_etm_totals *totals = &session->plant.totals;
	const struct machine *machine = &session->machine;

	totals->taken_branches = session->plant.synth.taken_branches;
	totals->lost_records = session->records.nr_lost;
	totals->bad_records = session->records.nr_bad;
	totals->clock = machine->clock.kind;
	totals->snapshot = machine->units.snapshot;
	totals->per_thread = machine->rings.all.nr && machine->rings.all.items[0]->cpu == -1;
	totals->shorter_period = shorter_period(&session->plant.synth, totals);
	return totals;
}

const struct cs_etm_loss *cs_etm_session__loss(struct cs_etm_session *session, size_t index)
{
	struct cs_etm_loss *loss;

	if (index >= NR_LOSS_CAUSES)
		return NULL;
	loss = &session->plant.losses[index];
	loss->cause = index;
	loss__describe(loss, session->plant.synth.opts.format);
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
	struct task *task = index < tasks->all.nr ? tasks->all.items[index] : NULL;

	if (!task)
		return NULL;
	task->info.instructions = task->synth.instructions;
	if (task->info.tid <= 0)
		array_for_each(unit, &session->machine.units.all)
			task->info.instructions += task->info.tid ?
							   unit->synth.unknown.instructions :
							   unit->synth.idle.instructions;
	return &task->info;
}

const struct cs_etm_binary *cs_etm_session__binary(struct cs_etm_session *session, size_t index)
{
	const struct binaries *binaries = &session->machine.binaries;

	return index < binaries->all.nr ? &binaries->all.items[index]->info : NULL;
}

const char *cs_etm_session__comm(struct cs_etm_session *session, int32_t tid)
{
	const struct task *task = tasks__find(&session->machine.tasks, tid);

	return task ? task->comm : "";
}

uint64_t cs_etm_session__progress(const struct cs_etm_session *session)
{
	return atomic_load_explicit(&session->merge.dispatch.bytes_done, memory_order_relaxed);
}

const struct cs_etm_call_node *cs_etm_session__call_node(struct cs_etm_session *session,
							 size_t index)
{
	const struct call_tree *tree = &session->plant.calls.tree;

	return index < tree->nodes.nr ? &tree->nodes.items[index].info : NULL;
}

static int visit_table(struct cs_etm_session *session, const struct count_table *table,
		       enum cs_etm_count_type type, cs_etm_count_fn visit, void *context)
{
	int err = 0;

	for (size_t i = 0; i < table->room && !err; i++) {
		const struct count_entry *entry = &table->entries[i];
		struct cs_etm_count count = { .type = type, .count = entry->count };

		if (!entry->count)
			continue;
		*(type == CS_ETM_COUNT_RUN ? &count.instructions : &count.flags) = entry->detail;
		count.from_binary = cs_etm_session__locate(session, (uint32_t)entry->key.views,
							   entry->key.from, &count.from);
		count.to_binary = cs_etm_session__locate(session, entry->key.views >> 32,
							 entry->key.to, &count.to);
		err = visit(context, &count);
	}
	return err;
}

int cs_etm_session__counts(struct cs_etm_session *session, cs_etm_count_fn visit, void *context)
{
	struct counts *counts = &session->plant.bench->counts;
	int err =
		session->plant.synth.opts.count && !session->decoding ? session->stopped : -EINVAL;

	for (unsigned int i = 0; i < session->workers.nr && !err; i++)
		err = counts__merge(counts, &session->workers.each[i].bench.counts);
	return err									     ?:
		       visit_table(session, &counts->runs, CS_ETM_COUNT_RUN, visit, context) ?:
		       visit_table(session, &counts->branches, CS_ETM_COUNT_BRANCH, visit, context);
}

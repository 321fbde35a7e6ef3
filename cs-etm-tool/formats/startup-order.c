// SPDX-License-Identifier: GPL-2.0
/* The functions in the order that they first ran, for a linker's --symbol-ordering-file. */
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/field.h"
#include "cs-etm-tool/profile/format.h"
#include "cs-etm-tool/profile/import.h"

/* The profile has a run for each place, in order, and is never settled. */
struct first_runs {
	struct cs_etm_session *session;
	struct profile profile;
	struct map addresses; /* of this session, with their spaces: those seen */
	struct map binaries;  /* of this session, by index: ours */
	struct map offsets;   /* with our binaries: those seen */
};

static int on_range(void *context, const struct cs_etm_sample *sample)
{
	struct first_runs *firsts = context;
	const struct cs_etm_binary *theirs;
	struct profile_binary *ours;
	struct map_entry *entry = map__insert(&firsts->addresses, sample->ip, sample->space);
	uint64_t offset;

	if (!entry || entry->value++)
		return entry ? 0 : -ENOMEM;
	theirs = cs_etm_session__locate(firsts->session, sample->space, sample->ip, &offset);
	if (!theirs)
		return 0;
	entry = map__insert(&firsts->binaries, theirs->index, 0);
	if (entry && !entry->pointer)
		entry->pointer = import_binary(&firsts->profile, theirs);
	ours = entry ? entry->pointer : NULL;
	entry = ours ? map__insert(&firsts->offsets, (uintptr_t)ours, offset) : NULL;
	if (!entry || entry->value++)
		return entry ? 0 : -ENOMEM;
	return array__push(&ours->runs, (struct profile_run){ offset, offset, 1, 1 });
}

static int begin(void *context, struct cs_etm_session *session)
{
	struct first_runs *firsts = context;

	firsts->session = session;
	map__free(&firsts->addresses);
	map__free(&firsts->binaries);
	return 0;
}

static int print_functions(struct format_job *job, struct program *program)
{
	struct map seen = {};
	int err = 0;

	array_for_each(run, &job->binary->runs) {
		const struct symbol *symbol;
		struct map_entry *entry;
		uint64_t address;

		if (err || !program__address(program, run->from, &address))
			continue;
		symbol = program__symbol(program, address);
		if (!symbol || symbol->is_plt || map__find(&seen, (uintptr_t)symbol, 0))
			continue;
		entry = map__insert(&seen, (uintptr_t)symbol, 0);
		err = entry ? write_field(job->out, symbol->name, "#") : -ENOMEM;
		fputc('\n', job->out);
	}
	if (!err && !seen.nr)
		err = fail(
			-ENODATA,
			"%s: no function that ran has a symbol. Give its unstripped file to --binary",
			program__path(program));
	snprintf(job->result, sizeof(job->result), "%s functions", with_commas(seen.nr).text);
	map__free(&seen);
	return err;
}

static int write_startup_order(struct format_job *job)
{
	struct first_runs firsts = {};
	struct format_decoder decoder = {
		.opts = { .context = &firsts,
			  .on_sample = on_range,
			  .samples = CS_ETM_SAMPLE_RANGE },
		.begin = begin,
	};
	struct program *program = NULL;
	int err = format_job__decode(job, &decoder);

	err = err ?: format_job__pick(job, &firsts.profile);
	err = err ?: format_job__open_program(job, &program);
	err = err ?: print_functions(job, program);
	job->binary = NULL;
	program__close(program);
	profile__free(&firsts.profile);
	map__free(&firsts.addresses);
	map__free(&firsts.binaries);
	map__free(&firsts.offsets);
	return err;
}

PROFILE_FORMAT(startup_order) = {
	.name = "startup-order",
	.summary = "functions as they first ran, for --symbol-ordering-file",
	.source = FORMAT_SAMPLES,
	.write = write_startup_order,
};

// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/format.h"

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/inputs.h"

/* The linker gathers what PROFILE_FORMAT() defines, in the order of the files' names. */
extern const struct format *const first_format[] __asm__("__start_profile_formats");
extern const struct format *const end_of_formats[] __asm__("__stop_profile_formats");

size_t format__count(void)
{
	return ((uintptr_t)end_of_formats - (uintptr_t)first_format) / sizeof(void *);
}

const struct format *format__at(size_t index)
{
	return first_format[index];
}

int format_job__pick(struct format_job *job, const struct profile *profile)
{
	job->binary = choice__pick(&job->inputs->choice, profile);
	return job->binary ? 0 : ALREADY_REPORTED;
}

int format_job__open_program(const struct format_job *job, struct program **program)
{
	const struct cs_etm_binary *id = &job->binary->id;
	int err = program__open_binary(id, job->binary->twin, job->paths, program);

	if (err == -ENOENT || err == -ESTALE)
		return fail(
			err,
			"this format needs the file of %s (build ID %s), and %s; give it to --binary",
			id->path, build_id_text(id->build_id, id->build_id_size).text,
			err == -ENOENT ? "it was not found" : "only another build was found");
	if (err && err != -ENOMEM)
		message("%s: %s",
			job->binary->twin    ?:
				id->found_at ?:
					       id->path,
			program__strerror(err));
	return err;
}

static int load_lines(struct format_job *job, struct program *program, enum reach_need needs,
		      struct heat *heat)
{
	int err = program__load_source(program);

	if (err == -ENODATA)
		return fail(
			err,
			"%s: %s. Build it with -g, or give its unstripped or debug file to --binary",
			program__path(program), program__strerror(err));
	if (err || heat__build(heat, program, job->binary))
		return -ENOMEM;
	reach__measure(&job->reach, heat, needs);
	if (program__load_source(program))
		return -ENOMEM;
	if (job->reach.shares[REACH_PROFILE] > 0)
		return 0;
	message("%s: none of the code that ran has line tables that this format can use",
		program__path(program));
	reach__explain(&job->reach);
	return -ENODATA;
}

int format_job__write_lines(struct format_job *job, enum reach_need needs,
			    int (*write)(struct format_job *job, const struct heat *heat))
{
	struct program *program;
	struct heat heat = {};
	int err = format_job__open_program(job, &program);

	if (err)
		return err;
	err = load_lines(job, program, needs, &heat) ?: write(job, &heat);
	heat__free(&heat);
	program__close(program);
	return err;
}

int format_job__decode(struct format_job *job, const struct format_decoder *decoder)
{
	return profile_inputs__decode(job->inputs, decoder);
}

bool format_job__wants(const struct format_job *job, const struct cs_etm_binary *binary)
{
	return choice__match(&job->inputs->choice, binary) > MATCH_OTHER_BUILD;
}

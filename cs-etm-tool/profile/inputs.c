// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/inputs.h"

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/branch-list.h"
#include "cs-etm-tool/profile/counts.h"
#include "cs-etm-tool/profile/import.h"
#include "cs-etm-tool/profile/input-file.h"
#include "cs-etm-tool/profile/locate.h"

void profile_inputs__finish(struct profile_inputs *inputs)
{
	if (inputs->pending == TELL_OF_TRACE)
		decoding__report(&inputs->last);
	else if (inputs->pending == TELL_OF_STACKS)
		stack_totals__report(&inputs->stacks, inputs->last.name);
	inputs->pending = NOTHING_TO_TELL;
	decoding__close(&inputs->last);
}

static int open_recording(struct profile_inputs *inputs, const struct input_file *file,
			  const struct cs_etm_session_opts *opts)
{
	profile_inputs__finish(inputs);
	return input_file__open_recording(file, &inputs->last, inputs->options) ?:
		       decoding__start(&inputs->last, opts);
}

/* Among several inputs, one in which nothing could be decoded is a loss like any other. */
static int judge_trace(struct profile_inputs *inputs)
{
	int verdict = decoding__verdict(&inputs->last);

	inputs->pending = TELL_OF_TRACE;
	if (verdict == -ENODATA && inputs->options->inputs.nr > 1 && !inputs->options->strict)
		return 0;
	return verdict ? ALREADY_REPORTED : 0;
}

/* Returns the enum profile_quality of its counts. */
static unsigned int quality_of(struct decoding *decoding)
{
	/* Instructions in doubt are in no count, so they are as good as lost. */
	bool lossy = decoding__lost(decoding) ||
		     cs_etm_session__totals(decoding->session)->doubtful_instructions;

	return PROFILE_TRACED | (lossy ? PROFILE_LOSSY : 0);
}

static int count_trace(struct profile_inputs *inputs, struct profile *profile)
{
	struct decoding *decoding = &inputs->last;
	int err = decoding__flush(decoding) ?: judge_trace(inputs);

	return err ?: import_counts(profile, decoding->session, quality_of(decoding));
}

static int count_stacks(struct profile_inputs *inputs, struct profile *profile)
{
	struct decoding *decoding = &inputs->last;
	int err = stacks__count(decoding, profile, &inputs->stacks);

	if (err)
		return err;
	inputs->pending = TELL_OF_STACKS;
	if (inputs->options->strict && (inputs->stacks.bad_samples || decoding__lost(decoding)))
		return fail(-EBADMSG, "%s: samples were lost, and --strict was given",
			    decoding->name);
	return 0;
}

static int count_recording(struct profile_inputs *inputs, const struct input_file *file,
			   struct profile *profile)
{
	int err = open_recording(inputs, file, &(struct cs_etm_session_opts){ .count = true });
	struct decoding *decoding = &inputs->last;
	bool has_stacks;

	if (err)
		return err;
	if (recording_has_branch_list(decoding->recording))
		return branch_list__count(decoding, profile);
	/* An injected file may keep the trace's metadata, though not its bytes. */
	has_stacks = recording_has_stacks(decoding->recording);
	if (has_stacks && !cs_etm_session__totals(decoding->session)->aux_bytes)
		return count_stacks(inputs, profile);
	if (cs_etm_session__unit(decoding->session, 0))
		return count_trace(inputs, profile);
	return fail(
		-EINVAL,
		"%s holds neither CoreSight trace nor branch stacks; record with `perf record -e cs_etm//u` or `perf record -b`",
		decoding->name);
}

static int read_counts(const struct input_file *file, struct profile *profile)
{
	byte_array bytes = {};
	const char *why = NULL;
	int err = input_file__read(file, &bytes) ?:
						   counts__read(profile, bytes.items, bytes.nr, &why);

	if (err && err != -ENOMEM)
		message("%s: %s", file->name, why ?: strerror(-err));
	array__free(&bytes);
	return err;
}

int profile_inputs__count(struct profile_inputs *inputs, struct profile *profile)
{
	array_for_each(path, &inputs->options->inputs) {
		struct input_file file;
		int err;

		input_file__open(&file, *path);
		err = file.is_counts ? read_counts(&file, profile) :
				       count_recording(inputs, &file, profile);
		input_file__close(&file);
		if (err)
			return err;
		profile__compact(profile);
	}
	profile__settle(profile);
	array_for_each(each, &profile->binaries) {
		struct profile_binary *binary = *each;

		if (!choice__admits(&inputs->choice, &binary->id))
			profile_binary__clear(binary);
		else if (choice__match(&inputs->choice, &binary->id) > MATCH_OTHER_BUILD &&
			 profile_binary__locate(binary, &inputs->options->recording))
			return -ENOMEM;
	}
	return 0;
}

static int decode_recording(struct profile_inputs *inputs, const struct input_file *file,
			    const struct format_decoder *decoder)
{
	struct decoding *decoding = &inputs->last;
	void *context = decoder->opts.context;
	int err;

	if (file->is_counts)
		return fail(-EINVAL, "%s is a counts file, and this format needs the trace itself",
			    file->name);
	err = open_recording(inputs, file, &decoder->opts) ?: decoding__need_trace(decoding);
	if (err)
		return ALREADY_REPORTED;
	err = decoder->begin ? decoder->begin(context, decoding->session) : 0;
	err = err ?: decoding__flush(decoding);
	if (!err && decoder->end)
		err = decoder->end(context, decoding->session);
	return err ?: judge_trace(inputs);
}

int profile_inputs__decode(struct profile_inputs *inputs, const struct format_decoder *decoder)
{
	array_for_each(path, &inputs->options->inputs) {
		struct input_file file;
		int err;

		input_file__open(&file, *path);
		err = decode_recording(inputs, &file, decoder);
		input_file__close(&file);
		if (err)
			return err;
	}
	return 0;
}

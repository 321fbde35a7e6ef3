// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/profile/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/profile/counts.h"
#include "cs-etm-tool/profile/import.h"

void profile_inputs__finish(struct profile_inputs *inputs)
{
	if (inputs->pending == TELL_OF_TRACE)
		decoding__report(&inputs->last);
	else if (inputs->pending == TELL_OF_STACKS)
		stack_totals__report(&inputs->stacks, inputs->last.name);
	inputs->pending = NOTHING_TO_TELL;
	decoding__close(&inputs->last);
}

static int open_recording(struct profile_inputs *inputs, const char *path,
			  const struct cs_etm_session_opts *opts)
{
	profile_inputs__finish(inputs);
	return decoding__open(&inputs->last, inputs->options, path) ?:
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

static int count_trace(struct profile_inputs *inputs, struct profile *profile)
{
	struct decoding *decoding = &inputs->last;

	return decoding__flush(decoding)   ?:
		       judge_trace(inputs) ?:
		       import_counts(profile, decoding->session, decoding__lost(decoding));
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

static int count_recording(struct profile_inputs *inputs, const char *path, struct profile *profile)
{
	int err = open_recording(inputs, path, &(struct cs_etm_session_opts){ .count = true });
	struct decoding *decoding = &inputs->last;
	bool has_stacks;

	if (err)
		return err;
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

/* A descriptor if @path is a counts file, or else -1. A pipe is never opened, let alone read. */
static int open_counts(const char *path, size_t *size)
{
	bool is_stdin = !strcmp(path, "-");
	char magic[COUNTS_MAGIC_SIZE];
	struct stat status;
	int fd;

	if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) ||
	    !S_ISREG(status.st_mode))
		return -1;
	fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	*size = status.st_size;
	if (pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	    !memcmp(magic, COUNTS_MAGIC, sizeof(magic)))
		return fd;
	close(fd);
	return -1;
}

static int read_counts(int fd, size_t size, const char *path, struct profile *profile)
{
	uint8_t *bytes = malloc(size);
	const char *why = NULL;
	ssize_t got = 1;
	size_t done;
	int err;

	if (!bytes)
		return -ENOMEM;
	for (done = 0; done < size && got > 0; done += got > 0 ? got : 0)
		got = pread(fd, bytes + done, size - done, (off_t)done);
	err = got < 0 ? -errno : counts__read(profile, bytes, done, &why);
	if (err && err != -ENOMEM)
		message("%s: %s", path, why ?: strerror(-err));
	free(bytes);
	return err;
}

int profile_inputs__count(struct profile_inputs *inputs, struct profile *profile)
{
	array_for_each(path, &inputs->options->inputs) {
		size_t size;
		int err, fd = open_counts(*path, &size);

		if (fd < 0) {
			err = count_recording(inputs, *path, profile);
		} else {
			err = read_counts(fd, size, *path, profile);
			close(fd);
		}
		if (err)
			return err;
		profile__compact(profile);
	}
	profile__settle(profile);
	return 0;
}

static int decode_recording(struct profile_inputs *inputs, const char *path,
			    const struct format_decoder *decoder)
{
	struct decoding *decoding = &inputs->last;
	void *context = decoder->opts.context;
	size_t size;
	int err, fd = open_counts(path, &size);

	if (fd >= 0) {
		close(fd);
		return fail(-EINVAL, "%s is a counts file, and this format needs the trace itself",
			    path);
	}
	err = open_recording(inputs, path, &decoder->opts) ?: decoding__need_trace(decoding);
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
	int err = 0;

	array_for_each(path, &inputs->options->inputs)
		err = err ?: decode_recording(inputs, *path, decoder);
	return err;
}

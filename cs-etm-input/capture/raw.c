// SPDX-License-Identifier: GPL-2.0
/* A raw buffer: the bytes that a sink, a debugger or a trace port gave, and nothing else. */
#include "cs-etm-input/capture/raw.h"

#include <inttypes.h>

#include "cs-etm-base/perf-format.h"
#include "cs-etm-input/capture/diagnosis.h"
#include "cs-etm-input/capture/registers.h"
#include "cs-etm-input/perf-data/spool.h"

static int read_sysfs(struct givens *givens, struct cs_etm_recording *recording)
{
	struct cs_etm_capture_opts *opts = &givens->opts;
	bool agrees = !opts->has_protocol || !opts->nr_sysfs;

	for (size_t i = 0; i < opts->nr_sysfs; i++) {
		struct cs_etm_unit_opts unit;
		int err = unit_opts__read_sysfs(&unit, opts->sysfs[i], recording);

		if (err || array__push(&givens->described, unit))
			return err ?: -ENOMEM;
		if (!i && !opts->has_protocol)
			opts->protocol = unit.protocol;
		agrees |= unit.protocol == opts->protocol;
	}
	if (agrees)
		return 0;
	return recording__fail(recording, -EINVAL, "%s describes a unit of --protocol %s, not %s",
			       opts->sysfs[0], protocol__name(givens->described.items->protocol),
			       protocol__name(opts->protocol));
}

static int check_registers(const struct cs_etm_capture_opts *opts,
			   struct cs_etm_recording *recording)
{
	for (size_t i = 0; i < opts->nr_registers; i++) {
		const struct cs_etm_register *given = &opts->registers[i];
		char names[128] = "";

		if (given->value > UINT32_MAX)
			return recording__fail(recording, -ERANGE, "the register %s has 32 bits",
					       given->name);
		if (protocol__find_register(opts->protocol, given->name))
			continue;
		for (const struct unit_register *each = protocol__registers(opts->protocol);
		     each->name; each++)
			stpcpy(stpcpy(strchr(names, 0), *names ? ", " : ""), each->name);
		return recording__fail(recording, -EINVAL,
				       "decoding %s needs no register %s, only %s",
				       protocol__name(opts->protocol), given->name, names);
	}
	return 0;
}

static int check_buffer(const struct raw_buffer *buffer)
{
	struct cs_etm_recording *recording = buffer->recording;
	char magic[PERF_MAGIC_SIZE] = "";
	int err =
		spool__read(recording, buffer->fd, magic, min_u64(buffer->size, sizeof(magic)), 0);

	if (err)
		return err;
	if (!buffer->size)
		return recording__fail(recording, -ENODATA, "it is empty");
	if (!memcmp(magic, PERF_MAGIC, sizeof(magic)))
		return recording__fail(
			recording, -EINVAL,
			"it is a perf.data file, so it takes neither --protocol nor --sysfs");
	if (buffer->wrap > buffer->size)
		return recording__fail(recording, -ERANGE,
				       "it ends before offset %#" PRIx64
				       ": --wrap is the write pointer less the buffer's address",
				       buffer->wrap);
	return 0;
}

/* Adds the older part, up to the file's end, and then the newer. */
static int add_buffers(struct capture *capture, const struct raw_buffer *buffer,
		       const struct guess *guess)
{
	uint64_t length = guess->end - guess->start;
	struct cs_etm_trace_opts part = { .size = sizeof(part),
					  .offset = raw_buffer__offset(buffer, guess->start),
					  .fd = buffer->fd,
					  .framing = guess->framing };

	array_for_each(unit, &capture->units)
		if (unit->protocol != CS_ETM_PROTOCOL_OTHER)
			part.cpu = unit->cpu;
	part.length = min_u64(length, buffer->size - part.offset);
	if (array__push(&capture->buffers, part))
		return -ENOMEM;
	part.offset = 0;
	part.length = length - part.length;
	part.flags = CS_ETM_TRACE_CONTINUES;
	return part.length ? array__push(&capture->buffers, part) : 0;
}

static int add_guess(struct capture *capture, const struct givens *givens)
{
	struct guess guess;
	int err = guess__make(&guess, givens) ?: guess__check(&guess, givens);

	capture->units = guess.units;
	if (err == -EOPNOTSUPP)
		return recording__fail(givens->buffer->recording, err,
				       "the registers ask for data trace, which cannot be decoded");
	return err ?: add_buffers(capture, givens->buffer, &guess);
}

int raw__load(struct cs_etm_recording *recording)
{
	struct capture *capture = recording->capture;
	struct raw_buffer buffer = { recording, recording->file.fd, recording->file.end,
				     .wrap = capture->opts.wrap };
	struct givens givens = { &buffer, &capture->memory, .opts = capture->opts };
	int err = check_buffer(&buffer) ?: raw_buffer__find_ends(&buffer);

	err = err ?: read_sysfs(&givens, recording);
	err = err ?: check_registers(&givens.opts, recording);
	if (!givens.opts.has_profile)
		givens.opts.profile = capture->memory.profile;
	err = err ?: add_guess(capture, &givens);
	array__free(&givens.described);
	return err;
}

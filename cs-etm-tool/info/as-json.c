// SPDX-License-Identifier: GPL-2.0
/* Scripts rely on these keys and words, so they may be added to but never changed. */
#include <inttypes.h>

#include "cs-etm-tool/info/info.h"
#include "cs-etm-tool/json.h"

static void write_totals(struct json *json, const struct info *info)
{
	const struct cs_etm_totals *totals = info->totals;

	json__unsigned(json, "instructions", totals->instructions);
	json__unsigned(json, "taken_branches", totals->taken_branches);
	json__unsigned(json, "doubtful_instructions", totals->doubtful_instructions);
	json__unsigned(json, "assumed_patches", totals->assumed_patches);
	json__bool(json, "guessed_threads", totals->guessed_threads);
	json__unsigned(json, "aux_bytes", totals->aux_bytes);
	json__unsigned(json, "trace_bytes", totals->trace_bytes);
	json__unsigned(json, "lost_bytes", totals->lost_bytes);
	json__unsigned(json, "other_bytes", totals->other_bytes);
	json__unsigned(json, "native_bytes", totals->native_bytes);
	json__unsigned(json, "opencsd_bytes", totals->opencsd_bytes);
	json__unsigned(json, "lost_records", totals->lost_records);
	json__unsigned(json, "bad_records", totals->bad_records);
}

static void write_missing_binaries(struct json *json, const struct info *info)
{
	const char *previous = NULL;

	json__open(json, "missing_binaries", '[');
	array_for_each(binary, &info->binaries) {
		if (binary__is_lacking(binary) &&
		    (!previous || strcmp(previous, binary->path) != 0))
			json__string(json, NULL, binary->path);
		previous = binary->path;
	}
	json__close(json, ']');
}

static void write_recording(struct json *json, const struct info *info)
{
	static const char *const formats[] = {
		[CS_ETM_FORMAT_PERF] = "perf",
		[CS_ETM_FORMAT_PERF_PIPE] = "perf_pipe",
		[CS_ETM_FORMAT_SIMPLEPERF] = "simpleperf",
		[CS_ETM_FORMAT_SNAPSHOT] = "arm_snapshot",
		[CS_ETM_FORMAT_RAW] = "raw",
	};
	static const char *const clocks[] = {
		[CS_ETM_CLOCK_NONE] = "none",
		[CS_ETM_CLOCK_OWN] = "own",
		[CS_ETM_CLOCK_KERNEL] = "kernel",
	};
	const struct cs_etm_recording *recording = info->decoding->recording;
	const struct cs_etm_event *event;
	const char *warning;

	json__string(json, "format", formats[cs_etm_recording__format(recording)]);
	json__string(json, "recorder_version",
		     cs_etm_recording__text(recording, CS_ETM_TEXT_PERF_VERSION));
	json__bool(json, "per_thread", info->totals->per_thread);
	json__bool(json, "snapshot_mode", info->totals->snapshot);
	json__string(json, "clock", clocks[info->totals->clock]);
	json__open(json, "events", '[');
	for (size_t i = 0; (event = cs_etm_recording__event(recording, i)); i++)
		json__string(json, NULL, event->name);
	json__close(json, ']');
	json__open(json, "warnings", '[');
	for (size_t i = 0; (warning = cs_etm_recording__warning(recording, i)); i++)
		json__string(json, NULL, warning);
	json__close(json, ']');
}

static void write_machine(struct json *json, const struct cs_etm_recording *recording)
{
	json__open(json, "machine", '{');
	json__string(json, "hostname", cs_etm_recording__text(recording, CS_ETM_TEXT_HOSTNAME));
	json__string(json, "arch", cs_etm_recording__text(recording, CS_ETM_TEXT_ARCH));
	json__string(json, "kernel", cs_etm_recording__text(recording, CS_ETM_TEXT_OS_RELEASE));
	json__string(json, "cpu", cs_etm_recording__text(recording, CS_ETM_TEXT_CPU_DESCRIPTION));
	json__string(json, "cpu_id", cs_etm_recording__text(recording, CS_ETM_TEXT_CPU_ID));
	json__close(json, '}');
}

static void write_unit(struct json *json, const struct cs_etm_unit *unit)
{
	const char *options[MAX_UNIT_OPTIONS];
	size_t nr_options = unit__options(unit, options);

	json__open(json, NULL, '{');
	json__signed(json, "cpu", unit->cpu);
	json__string(json, "protocol", unit__protocol(unit));
	json__unsigned(json, "trace_id", unit->trace_id);
	json__unsigned(json, "sink", unit->sink);
	json__unsigned(json, "config", unit->config);
	json__open(json, "options", '[');
	for (size_t i = 0; i < nr_options; i++)
		json__string(json, NULL, options[i]);
	json__close(json, ']');
	json__unsigned(json, "bytes", unit->bytes);
	json__unsigned(json, "instructions", unit->instructions);
	json__close(json, '}');
}

static void write_thread(struct json *json, const struct cs_etm_thread *thread)
{
	json__open(json, NULL, '{');
	json__signed(json, "pid", thread->pid);
	json__signed(json, "tid", thread->tid);
	json__string(json, "comm", thread->comm);
	json__unsigned(json, "instructions", thread->instructions);
	json__close(json, '}');
}

static void write_binary(struct json *json, const struct cs_etm_binary *binary)
{
	static const char *const states[] = {
		[CS_ETM_BINARY_UNUSED] = "unused",
		[CS_ETM_BINARY_FOUND] = "found",
		[CS_ETM_BINARY_MISSING] = "missing",
		[CS_ETM_BINARY_WRONG_BUILD_ID] = "wrong_build_id",
	};

	json__open(json, NULL, '{');
	json__string(json, "path", binary->path);
	json__string(json, "build_id",
		     binary->build_id_size ? binary__build_id(binary).text : NULL);
	json__string(json, "state", states[binary->state]);
	json__string(json, "found_at", binary->found_at);
	json__bool(json, "unchecked", binary->state == CS_ETM_BINARY_FOUND && binary->check);
	json__unsigned(json, "lost_bytes", binary->lost_bytes);
	json__close(json, '}');
}

static void write_loss(struct json *json, const struct info *info, const struct cs_etm_loss *loss)
{
	json__open(json, NULL, '{');
	json__string(json, "cause", loss->name);
	json__unsigned(json, "gaps", loss->gaps);
	json__unsigned(json, "bytes", loss->bytes);
	json__fraction(json, "share", info__share(info, loss->bytes));
	json__string(json, "description", loss->description);
	json__string(json, "remedy", loss->remedy);
	json__close(json, '}');
}

/* As a string, since JSON's numbers cannot hold a kernel's address. */
static void write_hex(struct json *json, const char *key, uint64_t value)
{
	char text[sizeof("0x") + 16];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	json__string(json, key, value == CS_ETM_ELSEWHERE ? NULL : text);
}

static void write_place(struct json *json, const struct gap_place *place)
{
	json__open(json, NULL, '{');
	json__string(json, "cause", place->cause);
	json__string(json, "binary", place->site.binary ? place->site.binary->path : NULL);
	json__string(json, "function", place->function);
	write_hex(json, "address", place->site.address);
	write_hex(json, "offset", place->site.binary ? place->site.offset : CS_ETM_ELSEWHERE);
	json__unsigned(json, "gaps", place->site.gaps);
	json__unsigned(json, "bytes", place->site.bytes);
	json__close(json, '}');
}

static void write_doubt(struct json *json, const struct cs_etm_doubt *doubt)
{
	json__open(json, NULL, '{');
	json__string(json, "cause", doubt->name);
	json__unsigned(json, "instructions", doubt->instructions);
	json__bool(json, "left_out", doubt->left_out);
	json__string(json, "description", doubt->description);
	json__string(json, "remedy", doubt->remedy);
	json__close(json, '}');
}

void info__print_json(const struct info *info)
{
	struct json json = { .out = stdout };

	json__open(&json, NULL, '{');
	write_totals(&json, info);
	write_missing_binaries(&json, info);
	write_recording(&json, info);
	write_machine(&json, info->decoding->recording);
	json__open(&json, "trace_units", '[');
	array_for_each(unit, &info->units)
		write_unit(&json, unit);
	json__close(&json, ']');
	json__open(&json, "threads", '[');
	array_for_each(thread, &info->threads)
		write_thread(&json, thread);
	json__close(&json, ']');
	json__open(&json, "binaries", '[');
	array_for_each(binary, &info->binaries)
		write_binary(&json, binary);
	json__close(&json, ']');
	json__open(&json, "losses", '[');
	array_for_each(loss, &info->losses)
		write_loss(&json, info, loss);
	json__close(&json, ']');
	json__open(&json, "gap_places", '[');
	array_for_each(place, &info->places)
		write_place(&json, place);
	json__close(&json, ']');
	json__open(&json, "doubts", '[');
	array_for_each(doubt, &info->doubts)
		write_doubt(&json, doubt);
	json__close(&json, ']');
	json__close(&json, '}');
}

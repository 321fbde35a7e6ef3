// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>

#include "cs-etm-session/machine/binary-text.h"
#include "cs-etm-tool/info/info.h"
#include "cs-etm-tool/message.h"
#include "cs-etm-tool/printable.h"

/* Without -v. */
#define MAX_THREADS 20
#define MAX_PLACES 10
#define MAX_IDLE_UNITS 8

static bool info__is_verbose(const struct info *info)
{
	return info->decoding->options->verbose;
}

/* Text from the recording must not drive the terminal. */
static void print_safely(const char *text)
{
	char *safe = printable(text);

	fputs(safe ?: "?", stdout);
	free(safe);
}

/* Never rounds to none or all of the trace. */
static struct number_text info__percent(const struct info *info, uint64_t bytes)
{
	double percent = 100 * info__share(info, bytes);
	struct number_text text;

	if (percent > 0 && percent < 0.1)
		return (struct number_text){ "<0.1%" };
	if (percent > 99.9 && percent < 100)
		return (struct number_text){ ">99.9%" };
	snprintf(text.text, sizeof(text.text), "%.1f%%", percent);
	return text;
}

static void info__print_headline(const struct info *info)
{
	const struct cs_etm_totals *totals = info->totals;

	print_safely(info->decoding->name);
	if (!info->units.nr) {
		puts(": no CoreSight trace");
		return;
	}
	printf(": %s instructions, %s taken branches; ", with_commas(totals->instructions).text,
	       with_commas(totals->taken_branches).text);
	if (totals->lost_bytes)
		printf("%s of the trace was not decoded",
		       info__percent(info, totals->lost_bytes).text);
	else if (info->losses.nr || totals->lost_records || totals->bad_records ||
		 cs_etm_recording__damaged(info->decoding->recording))
		fputs("some of the recording was lost", stdout);
	else
		fputs("nothing was lost", stdout);
	if (totals->doubtful_instructions)
		printf("; %s in doubt", with_commas(totals->doubtful_instructions).text);
	else if (totals->guessed_threads)
		fputs("; threads are in doubt", stdout);
	putchar('\n');
}

static void print_field(const char *label, const char *value)
{
	if (!value || !*value)
		return;
	printf("  %-10s", label);
	print_safely(value);
	putchar('\n');
}

static void print_machine(const struct cs_etm_recording *recording)
{
	static const char *const formats[] = {
		[CS_ETM_FORMAT_PERF] = "perf.data",
		[CS_ETM_FORMAT_PERF_PIPE] = "perf.data, as written to a pipe",
		[CS_ETM_FORMAT_SIMPLEPERF] = "simpleperf's perf.data",
		[CS_ETM_FORMAT_SNAPSHOT] = "Arm snapshot directory",
		[CS_ETM_FORMAT_RAW] = "raw trace buffer",
	};

	print_field("format", formats[cs_etm_recording__format(recording)]);
	print_field("recorder", cs_etm_recording__text(recording, CS_ETM_TEXT_PERF_VERSION));
	print_field("machine", cs_etm_recording__text(recording, CS_ETM_TEXT_HOSTNAME));
	print_field("arch", cs_etm_recording__text(recording, CS_ETM_TEXT_ARCH));
	print_field("kernel", cs_etm_recording__text(recording, CS_ETM_TEXT_OS_RELEASE));
	print_field("CPU", cs_etm_recording__text(recording, CS_ETM_TEXT_CPU_DESCRIPTION) ?:
				   cs_etm_recording__text(recording, CS_ETM_TEXT_CPU_ID));
}

static void info__print_recording(const struct info *info)
{
	static const char *const clocks[] = {
		[CS_ETM_CLOCK_NONE] = "no timestamps in the trace",
		[CS_ETM_CLOCK_OWN] =
			"timestamps order the trace, but are not on the kernel's clock",
		[CS_ETM_CLOCK_KERNEL] = "timestamps are on the kernel's clock",
	};
	const struct cs_etm_recording *recording = info->decoding->recording;
	const struct cs_etm_totals *totals = info->totals;
	const struct cs_etm_event *event;

	puts("\nRecording");
	print_machine(recording);
	for (size_t i = 0;
	     info__has_recorder(info) && (event = cs_etm_recording__event(recording, i)); i++)
		print_field("event", event->name);
	if (!info->units.nr)
		return;
	printf("  %-10s%s bytes", "trace", with_commas(totals->aux_bytes).text);
	if (info__has_recorder(info))
		printf(", recorded per %s%s", totals->per_thread ? "thread" : "CPU",
		       totals->snapshot ? " in snapshot mode" : "");
	putchar('\n');
	if (totals->other_bytes)
		printf("  %-10s%s bytes of sources that trace no instructions\n", "other",
		       with_commas(totals->other_bytes).text);
	print_field("time", clocks[totals->clock]);
}

static void print_unit(const struct cs_etm_unit *unit)
{
	const char *options[MAX_UNIT_OPTIONS];
	size_t nr_options = unit__options(unit, options);

	printf("  %4d  %-8s  0x%02x  %15s  %17s", unit->cpu, unit__protocol(unit), unit->trace_id,
	       with_commas(unit->bytes).text, with_commas(unit->instructions).text);
	for (size_t i = 0; i < nr_options; i++)
		printf("%s%s", i ? ", " : "  ", options[i]);
	putchar('\n');
}

static void info__print_units(const struct info *info)
{
	size_t idle = 0, left_out = 0;

	if (!info->units.nr)
		return;
	printf("\nTrace units\n  %4s  %-8s  %4s  %15s  %17s  %s\n", "CPU", "protocol", "ID",
	       "bytes", "instructions", "options");
	array_for_each(unit, &info->units) {
		if (unit->bytes || ++idle <= MAX_IDLE_UNITS || info__is_verbose(info))
			print_unit(unit);
		else
			left_out++;
	}
	if (left_out)
		printf("  and %zu more with no trace\n", left_out);
}

static void info__print_threads(const struct info *info)
{
	size_t shown = min_u64(info->threads.nr, info__is_verbose(info) ? SIZE_MAX : MAX_THREADS);

	if (!shown)
		return;
	printf("\nThreads\n  %8s  %8s  %17s  %s\n", "PID", "TID", "instructions", "name");
	for (size_t i = 0; i < shown; i++) {
		const struct cs_etm_thread *thread = &info->threads.items[i];

		printf("  %8d  %8d  %17s  ", thread->pid, thread->tid,
		       with_commas(thread->instructions).text);
		print_safely(*thread->comm ? thread->comm : "(unknown)");
		putchar('\n');
	}
	if (shown < info->threads.nr)
		printf("  and %zu more\n", info->threads.nr - shown);
}

static void print_detail(const char *label, const char *text)
{
	printf("  %-13s%s", "", label);
	print_safely(text);
	putchar('\n');
}

static void info__print_binary(const struct info *info, const struct cs_etm_binary *binary)
{
	static const char *const states[] = {
		[CS_ETM_BINARY_UNUSED] = "not entered",
		[CS_ETM_BINARY_FOUND] = "found",
		[CS_ETM_BINARY_MISSING] = "missing",
		[CS_ETM_BINARY_WRONG_BUILD_ID] = "wrong build",
	};
	const char *found_at = binary->found_at ?: binary->path;

	printf("  %-13s", states[binary->state]);
	print_safely(binary->path);
	if (binary->lost_bytes)
		printf(" (cost %s of the trace)", info__percent(info, binary->lost_bytes).text);
	if (binary->state == CS_ETM_BINARY_FOUND && binary->check)
		fputs(" (unchecked: no build ID was recorded)", stdout);
	putchar('\n');
	if (binary->build_id_size && (binary__is_lacking(binary) || info__is_verbose(info)))
		print_detail("build ID ", binary__build_id(binary).text);
	if (binary->state == CS_ETM_BINARY_WRONG_BUILD_ID)
		print_detail(binary->build_id_size ? "another build ID is in " :
						     "another build is in ",
			     found_at);
	else if (binary->error == ENODATA)
		print_detail("a copy that is cut short is in ", found_at);
	else if (binary->error)
		print_detail("cannot be read: ", binary__strerror(binary));
	else if (strcmp(found_at, binary->path) != 0)
		print_detail("at ", found_at);
}

static void info__print_binaries(const struct info *info)
{
	size_t unused = 0;

	if (!info->units.nr || !info->binaries.nr)
		return;
	puts("\nBinaries");
	array_for_each(binary, &info->binaries) {
		if (binary->state != CS_ETM_BINARY_UNUSED || info__is_verbose(info))
			info__print_binary(info, binary);
		else
			unused++;
	}
	if (unused)
		printf("  %s%zu that the trace never entered\n",
		       unused < info->binaries.nr ? "and " : "", unused);
}

static void print_count(uint64_t count, const char *what)
{
	if (count)
		printf("  %6s  %s\n", with_commas(count).text, what);
}

static void info__print_losses(const struct info *info)
{
	const struct cs_etm_totals *totals = info->totals;

	if (!info->losses.nr && !totals->lost_records && !totals->bad_records)
		return;
	puts("\nLosses");
	array_for_each(loss, &info->losses) {
		/* What never reached the file has no known size. */
		printf("  %6s  %s", loss->bytes ? info__percent(info, loss->bytes).text : "?",
		       loss->description);
		if (loss->gaps)
			printf(" (%s gap%s)", with_commas(loss->gaps).text,
			       loss->gaps == 1 ? "" : "s");
		printf("\n  %6s  %s\n", "", loss->remedy);
	}
	print_count(totals->lost_records, "records were dropped by the kernel");
	print_count(totals->bad_records, "damaged records were skipped");
}

static void print_place(const struct gap_place *place)
{
	const struct cs_etm_gap_site *site = &place->site;

	if (site->address == CS_ETM_ELSEWHERE)
		printf("%16s", "elsewhere");
	else
		printf("%16" PRIx64, site->address);
	if (place->function) {
		fputs("  ", stdout);
		print_safely(place->function);
	}
	if (site->binary) {
		fputs(place->function ? " (" : "  (", stdout);
		print_safely(basename(site->binary->path));
		if (!place->function && site->offset != CS_ETM_ELSEWHERE)
			printf("+%#" PRIx64, site->offset);
		putchar(')');
	}
	putchar('\n');
}

static void info__print_places(const struct info *info)
{
	size_t shown = min_u64(info->places.nr, info__is_verbose(info) ? SIZE_MAX : MAX_PLACES);

	if (!shown)
		return;
	printf("\nWhere the gaps are\n  %6s  %9s  %-17s  %16s\n", "share", "gaps", "cause",
	       "address");
	for (const struct gap_place *place = info->places.items; place < info->places.items + shown;
	     place++) {
		printf("  %6s  %9s  %-17s  ", info__percent(info, place->site.bytes).text,
		       with_commas(place->site.gaps).text, place->cause);
		print_place(place);
	}
	if (shown < info->places.nr)
		printf("  and %zu more\n", info->places.nr - shown);
}

static void info__print_doubts(const struct info *info)
{
	uint64_t assumed = info->totals->assumed_patches;

	if (info->doubts.nr || assumed)
		puts("\nIn doubt");
	if (assumed)
		printf("  %s of the kernel's patches fit the trace either way, within a few "
		       "instructions, and are shown as built\n  %6s  Record with --kcore to know.\n",
		       with_commas(assumed).text, "");
	array_for_each(doubt, &info->doubts) {
		fputs("  ", stdout);
		if (doubt->instructions)
			printf("%s instructions, which %s: ", with_commas(doubt->instructions).text,
			       doubt->left_out ? "were left out" : "may be wrong");
		printf("%s\n  %6s  %s\n", doubt->description, "", doubt->remedy);
	}
}

void info__print_text(const struct info *info)
{
	info__print_headline(info);
	info__print_recording(info);
	info__print_units(info);
	info__print_threads(info);
	info__print_binaries(info);
	info__print_losses(info);
	info__print_places(info);
	info__print_doubts(info);
}

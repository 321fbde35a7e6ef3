// SPDX-License-Identifier: GPL-2.0
#include "cs-etm-tool/views/listing.h"

#include <inttypes.h>
#include <unistd.h>

#include "cs-etm-tool/message.h"
#include "cs-etm-tool/symbols/source.h"
#include "cs-etm-tool/views/gaps.h"
#include "cs-etm-tool/printable.h"

#define MAX_GAP_LINES 8 /* in a row; the rest are only counted */
#define MAX_INDENT 100	/* deeper levels are told by number */

static const struct palette no_colours = { "", "", "", "", "", "" };
static const struct palette colours = {
	.faint = "\033[2m",
	.address = "\033[34m",
	.name = "\033[33m",
	.source = "\033[32m",
	.loss = "\033[1;31m",
	.plain = "\033[m",
};

static bool wants_colour(int fd)
{
	const char *veto = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(veto && *veto) && !(terminal && !strcmp(terminal, "dumb"));
}

int listing__begin(struct listing *listing, struct cs_etm_session *session)
{
	struct debug_paths paths = debug_paths_of(listing->options);

	listing->colour = wants_colour(listing->output->fd) ? &colours : &no_colours;
	listing->session = session;
	listing->heading[0] = '\0';
	return functions__new(session, &paths, listing->selection, &listing->functions);
}

static void make_heading(struct listing *listing, const struct cs_etm_sample *sample)
{
	char *comm = printable(cs_etm_session__comm(listing->session, sample->tid));
	char cpu[16] = "---", time[32] = "";

	if (sample->cpu >= 0)
		snprintf(cpu, sizeof(cpu), "%03d", sample->cpu);
	if (sample->time)
		snprintf(time, sizeof(time), " %llu.%09llu", sample->time / NS_PER_SECOND,
			 sample->time % NS_PER_SECOND);
	snprintf(listing->heading, sizeof(listing->heading), "%s%15.64s %5d [%s]%s%s  ",
		 listing->colour->faint, comm && *comm ? comm : "-", sample->tid, cpu, time,
		 listing->colour->plain);
	listing->headed = *sample;
	free(comm);
}

static FILE *start_line(struct listing *listing, const struct cs_etm_sample *sample,
			unsigned int indent)
{
	const struct cs_etm_sample *headed = &listing->headed;
	FILE *file = listing->output->file;

	if (!listing->heading[0] || headed->tid != sample->tid || headed->cpu != sample->cpu ||
	    headed->time != sample->time)
		make_heading(listing, sample);
	fputs_unlocked(listing->heading, file);
	if (sample->flags & CS_ETM_FLAG_IN_DOUBT)
		fprintf(file, "%s[in doubt]%s ", listing->colour->loss, listing->colour->plain);
	if (indent)
		fprintf(file, "%*s", 2 * (int)min_u64(indent, MAX_INDENT), "");
	if (indent > MAX_INDENT)
		fprintf(file, "%s<%u>%s ", listing->colour->faint, indent, listing->colour->plain);
	return file;
}

static void end_gaps(struct listing *listing)
{
	if (listing->nr_gaps > MAX_GAP_LINES)
		fprintf(start_line(listing, &listing->last_gap, listing->gap_indent),
			"%s-- gaps: %s more --%s\n", listing->colour->faint,
			with_commas(listing->nr_gaps - MAX_GAP_LINES).text, listing->colour->plain);
	listing->nr_gaps = 0;
}

static void print_mark(struct listing *listing, const struct cs_etm_sample *sample,
		       unsigned int indent)
{
	const struct palette *colour = listing->colour;
	bool is_gap = sample->type == CS_ETM_SAMPLE_LOSS || (sample->flags & CS_ETM_FLAG_TRACE_END);
	const struct extent *extent = NULL;
	FILE *file;

	if (!is_gap) {
		end_gaps(listing);
	} else if (++listing->nr_gaps > MAX_GAP_LINES) {
		listing->last_gap = *sample;
		listing->gap_indent = indent;
		return;
	}
	file = start_line(listing, sample, indent);
	if (sample->type == CS_ETM_SAMPLE_BRANCH) {
		fprintf(file, "%s-- %s%s --%s\n", colour->faint,
			sample->flags & CS_ETM_FLAG_TRACE_END ? "gap: " : "", mark_name(sample),
			colour->plain);
		return;
	}
	fprintf(file, "%s-- gap: %s", colour->loss,
		cs_etm_session__loss(listing->session, sample->loss)->description);
	if (sample->ip)
		extent = functions__find(listing->functions, sample->space, sample->ip);
	if (extent && extent->function->binary)
		fprintf(file, " (%s)", extent->function->file);
	if (sample->period)
		fprintf(file, "; %s instructions in doubt left out",
			with_commas(sample->period).text);
	fprintf(file, " --%s\n", colour->plain);
}

static void release_stop(struct listing *listing)
{
	if (listing->stop.type)
		print_mark(listing, &listing->stop, listing->stop_indent);
	listing->stop.type = 0;
}

FILE *listing__line(struct listing *listing, const struct cs_etm_sample *sample,
		    unsigned int indent)
{
	release_stop(listing);
	end_gaps(listing);
	return start_line(listing, sample, indent);
}

void listing__mark(struct listing *listing, const struct cs_etm_sample *sample, unsigned int indent)
{
	if (!selection__is_showing(listing->selection))
		return;
	if (sample->type == CS_ETM_SAMPLE_LOSS && sample->tid == listing->stop.tid)
		listing->stop.type = 0;
	release_stop(listing);
	if (sample->type == CS_ETM_SAMPLE_LOSS || is_exception(sample)) {
		print_mark(listing, sample, indent);
	} else {
		listing->stop = *sample;
		listing->stop_indent = indent;
	}
}

int listing__end(struct listing *listing, int error)
{
	release_stop(listing);
	end_gaps(listing);
	functions__delete(listing->functions);
	listing->functions = NULL;
	/* Now, so that the listing comes before the summary of what was lost. */
	fflush(listing->output->file);
	return error ?: listing__check(listing);
}

static int print_name(struct listing *listing, FILE *file, uint32_t space, uint64_t address,
		      bool with_file)
{
	const struct extent *extent = functions__find(listing->functions, space, address);
	struct place place =
		symbolizer__find(functions__symbolizer(listing->functions), space, address);
	const struct palette *colour = listing->colour;

	if (!extent)
		return -ENOMEM;
	if (place.symbol)
		fprintf(file, "%s%s%s%s+0x%" PRIx64, colour->name, extent->function->name,
			strstr(place.symbol->name, ".cold") ? ".cold" : "", colour->plain,
			address - extent->start);
	else if (place.binary)
		fprintf(file, "%s+0x%" PRIx64, extent->function->file, place.address);
	else
		fputs(extent->function->name, file);
	if (place.symbol && with_file)
		fprintf(file, " %s(%s)%s", colour->faint, extent->function->file, colour->plain);
	return 0;
}

int listing__name(struct listing *listing, FILE *file, uint32_t space, uint64_t address)
{
	return print_name(listing, file, space, address, false);
}

int listing__place(struct listing *listing, FILE *file, uint32_t space, uint64_t address)
{
	fprintf(file, "%s%12" PRIx64 "%s ", listing->colour->address, address,
		listing->colour->plain);
	return print_name(listing, file, space, address, true);
}

int listing__source(struct listing *listing, FILE *file, uint32_t space, uint64_t address)
{
	struct place place;

	if (!listing->source)
		return 0;
	place = symbolizer__find(functions__symbolizer(listing->functions), space, address);
	return listing__source_in(listing, file, place.program, place.address);
}

int listing__source_in(struct listing *listing, FILE *file, struct program *program,
		       uint64_t address)
{
	const struct source_span *span =
		listing->source && program ? program__source(program, address) : NULL;
	char *name;

	if (!span)
		return 0;
	name = printable(basename(span->position.file));
	if (!name)
		return -ENOMEM;
	fprintf(file, "  %s%s:%u%s", listing->colour->source, name, span->position.line,
		listing->colour->plain);
	listing->found_source = true;
	free(name);
	return 0;
}
